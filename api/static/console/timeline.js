// The conversation as operators see it: messages and private notes, with what the desk did between them.
import { avatar, h, redraw } from "../common/dom.js";
import { icon } from "../common/icons.js";
import { markdown } from "../common/markdown.js";
import { sourceList } from "../common/sources.js";
import { ask, field, option, toast } from "./parts.js";
import { me, savedKey } from "./session.js";
import { headline, inputAndOutput, pictureOf } from "./steps.js";
import { customer, team, when } from "./words.js";

const EVENTS = [
  "handoff",
  "escalation",
  "approval",
  "decision",
  "claim",
  "unclaim",
  "release",
  "close",
  "note",
  "outage",
];
const SHOWN = new Set(["message", "comment", "tool", ...EVENTS]);
const READER = { key: savedKey.get, close: "Close", failed: "This article cannot be opened." };

export function timeline(open) {
  const element = h(".timeline", { role: "log", "aria-label": "Conversation" });

  function draw({ step, rating, correction }) {
    if (step.kind === "comment") {
      return said(".comment", step.operator, "operator", step, [icon("lock"), "Private note"], plain(step.text));
    }
    if (step.kind === "tool") {
      const summary = h("summary", icon(pictureOf(step)), h("span", headline(step)));
      return h(`details.event${step.error ? ".bad" : ""}`, summary, inputAndOutput(step, []));
    }
    if (step.kind !== "message" || step.role === "notice") {
      const words = step.role ? `Told the customer: ${step.text}` : headline(step);
      const why = step.kind === "handoff" && step.reason && `: ${step.reason}`;
      return h(`p.event.is-${step.kind}`, icon(pictureOf(step)), h("span", words, why));
    }
    if (step.role === "customer") {
      const label = correction ? `Should have gone to: ${team(correction)}` : "Wrong team?";
      const fix = h("button.link", { id: `correct-${step.seq}`, onclick: () => correct(step) }, label);
      return said(".theirs", customer(open.thread), "customer", step, !open.thread.parent && fix, plain(step.text));
    }
    const name = step.role === "agent" ? team(step.author) : step.author;
    const rated = rating && h(`span.chip.${rating}`, icon(rating), rating === "up" ? "Helpful" : "Not helpful");
    const body = [markdown(step.text), sourceList(step.sources, READER)];
    return said(`.ours.by-${step.role}`, name, step.role, step, [step.role === "agent" && "AI agent", rated], body);
  }

  function correct(step) {
    const teams = [...me.agents, "human"].map((name) => option(name, team(name)));
    const choice = h("select", { name: "team", required: true }, option("", "Choose a team"), teams);
    const content = [
      h("blockquote", step.text),
      field("Team", choice),
      h("p.muted", "The router learns from it. This thread stays where it is."),
    ];
    ask("This should have gone to…", content, "Save", async (values) => {
      await open.act("corrections", { seq: step.seq, ...values });
      toast("Saved. The router has learnt it.");
    });
  }

  function update() {
    const latest = (kind, name) =>
      new Map(open.steps.filter((step) => step.kind === kind).map((step) => [step.message, step[name]]));
    const [ratings, corrections] = [latest("rating", "rating"), latest("correction", "team")];
    // An agent's note is a step and a tool call, and one line says enough.
    const shown = open.steps.filter((step) => SHOWN.has(step.kind) && !step.note);
    const items = shown.map((step) => ({ step, rating: ratings.get(step.seq), correction: corrections.get(step.seq) }));
    redraw(element, items, draw);
  }

  return { element, update };
}

const plain = (text) => h("p.verbatim", { dir: "auto" }, text);

function said(classes, name, role, step, remarks, body) {
  const byline = h(".byline", h("b", name), h("span", when(step.at)), h("span.remarks", remarks));
  return h(`.message${classes}`, avatar(name, role), h(".said", byline, h(".bubble", body)));
}

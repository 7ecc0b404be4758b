// Draws the conversation as operators see it: messages and private notes, with what the desk did between them.
import { avatar, h, redraw } from "../common/dom.js";
import { fileList } from "../common/files.js";
import { icon } from "../common/icons.js";
import { markdown } from "../common/markdown.js";
import { sourceList } from "../common/sources.js";
import { ask, field, option, toast } from "./parts.js";
import { savedKey } from "./session.js";
import { headline, inputAndOutput, isMessageFrom, isPartner, pictureOf } from "./steps.js";
import { customerLabel, teamLabel, when } from "./words.js";

/** The other kinds of step appear only in the replay. @type {StepKind[]} */
const SHOWN_KINDS = [
  "message",
  "comment",
  "tool",
  "handoff",
  "escalation",
  "approval",
  "decision",
  "claim",
  "unclaim",
  "release",
  "withdraw",
  "move",
  "overdue",
  "close",
  "reopen",
  "note",
  "outage",
  "forget",
];

/** @type {ArticleReader} */
const READER = { key: savedKey.get, closeLabel: "Close", failedLabel: "This article cannot be opened." };

/** @param {OpenThread} thread */
export function timeline(thread) {
  const element = h(".timeline", { role: "log", "aria-label": "Conversation" });

  /** @param {{ step: Step, rating?: string, correction?: string }} item */
  function draw({ step, rating, correction }) {
    if (step.kind === "comment") return drawComment(step);
    if (step.kind === "tool") return drawToolCall(step);
    if (isMessageFrom(step, "customer")) return drawQuestion(step, correction);
    if (isMessageFrom(step, "agent", "operator")) return drawReply(step, writerOf(step), thread.files, rating);
    return drawEvent(step, rating);
  }

  /** Say in words what wrote an agent's reply. @param {StepsByKind["message"]} reply */
  function writerOf(reply) {
    const writer = thread.steps.findLast((step) => step.kind === "model" && !step.path && step.seq < reply.seq);
    const model = writer?.kind === "model" ? writer.model : "";
    if (isPartner(model)) return "Another company's agent";
    return model === "builtin" ? "Built-in engine" : "AI agent";
  }

  /** @type {(step: StepsByKind["message"], correction?: string) => HTMLElement} */
  function drawQuestion(step, correction) {
    const label = correction ? `Should have gone to: ${teamLabel(correction)}` : "Wrong team?";
    const onclick = () => correct(step, Boolean(correction));
    const correctButton = h("button.link", { id: `correct-${step.seq}`, onclick }, label);
    const answer = (step.confirms && "Confirmed") || (step.declines && "Declined");
    const remarks = answer ? h("span.chip", answer) : !thread.details.parent && correctButton;
    const byline = { name: customerLabel(thread.details), at: step.at, remarks };
    const whole = step.envelope?.whole;
    const uncut = whole && h("details.uncut", h("summary", "The whole e-mail"), verbatim(whole));
    const body = step.text.trim() && [verbatim(step.text), uncut];
    return drawMessage(".theirs", "customer", byline, body, fileList(step.attachments, thread.files));
  }

  /**
   * Ask which team a customer's message should have gone to.
   * @type {(step: StepsByKind["message"], isCorrected: boolean) => void}
   */
  function correct(step, isCorrected) {
    const teams = [...thread.details.agents, "human"].map((name) => option(name, teamLabel(name)));
    const none = option("", isCorrected ? "Withdraw the correction" : "Choose a team");
    const choice = h("select", { name: "team", required: !isCorrected }, none, teams);
    const content = [
      h("blockquote", step.text),
      field("Team", choice),
      h("p.muted", "The router learns from it. This thread stays where it is."),
    ];
    ask("This should have gone to…", content, "Save", async ({ team }) => {
      await thread.act("corrections", { seq: step.seq, team: team || null });
      toast(team ? "Saved. The router has learnt it." : "Withdrawn. The router has forgotten it.");
    });
  }

  function update() {
    // A later rating or correction of the same message replaces the earlier one.
    /** @type {Map<number, string>} */
    const ratings = new Map();
    /** @type {Map<number, string>} */
    const corrections = new Map();
    for (const step of thread.steps) {
      if (step.kind === "rating") ratings.set(step.message, step.rating);
      if (step.kind === "correction") corrections.set(step.message, step.team);
    }
    const shown = thread.steps.filter(isShown);
    const items = shown.map((step) => ({ step, rating: ratings.get(step.seq), correction: corrections.get(step.seq) }));
    redraw(element, items, draw);
  }

  return { element, update };
}

/** @type {(step: Step, place: number, steps: Step[]) => boolean} */
function isShown(step, place, steps) {
  // What a Python agent did follows its run as steps of their own, unless an operator took over meanwhile.
  if (step.kind === "tool" && step.work && !step.error && steps[place + 1]?.kind === "model") return false;
  // An agent's case note is both a step and a tool call, and one line says enough.
  const wroteNote = step.kind === "tool" && step.note;
  const isDivider = step.kind === "message" && step.divider; // The close before it says the same.
  return SHOWN_KINDS.includes(step.kind) && !wroteNote && !isDivider;
}

/** @param {string} text */
const verbatim = (text) => h("p.verbatim", { dir: "auto" }, text);

/** @param {StepsByKind["comment"]} step */
function drawComment({ operator, at, text }) {
  const byline = { name: operator, at, remarks: [icon("lock"), "Private note"] };
  return drawMessage(".comment", "operator", byline, verbatim(text));
}

/** @param {StepsByKind["tool"]} step */
function drawToolCall(step) {
  const summary = h("summary", icon(pictureOf(step)), h("span", headline(step)));
  return h(`details.event${step.error ? ".bad" : ""}`, summary, inputAndOutput(step, []));
}

/** @type {(step: StepsByKind["message"], writer: string, files: FileSource, rating?: string) => HTMLElement} */
function drawReply({ role, author, at, text, sources, attachments, outbound }, writer, files, rating) {
  const name = role === "agent" ? teamLabel(author) : author;
  const remarks = [role === "agent" && (outbound ? "Sent by your back end" : writer), rating && ratingChip(rating)];
  const body = text.trim() && [markdown(text), sourceList(sources, READER)];
  return drawMessage(`.ours.by-${role}`, role, { name, at, remarks }, body, fileList(attachments, files));
}

/** @param {string} rating */
function ratingChip(rating) {
  return rating === "up" ? h("span.chip.up", icon("up"), "Helpful") : h("span.chip.down", icon("down"), "Not helpful");
}

/**
 * Draw one line for a notice, or for a step that is not a message.
 * @type {(step: Step, rating?: string) => HTMLElement}
 */
function drawEvent(step, rating) {
  const words = step.kind === "message" ? noticeInWords(step) : headline(step);
  const why = reasonFor(step);
  const line = h("span", words, why && `: ${why}`);
  return h(`p.event.is-${step.kind}`, icon(pictureOf(step)), line, rating && ratingChip(rating));
}

/** @param {StepsByKind["message"]} notice */
function noticeInWords({ text, confirmation }) {
  return confirmation ? `Asked the customer to confirm: ${confirmation.summary}` : `Told the customer: ${text}`;
}

/** @param {Step} step */
function reasonFor(step) {
  if (step.kind === "outage") return step.said || step.failures.at(-1);
  return step.kind === "handoff" || step.kind === "decision" ? step.reason : "";
}

/**
 * @param {string} classes
 * @param {Role} role
 * @param {{ name: string, at: number, remarks: Child }} byline
 * @param {Child} body
 * @param {Child} [files]
 */
function drawMessage(classes, role, { name, at, remarks }, body, files) {
  const byline = h(".byline", h("b", name), h("span", when(at)), h("span.remarks", remarks));
  return h(`.message${classes}`, avatar(name, role), h(".said", byline, body && h(".bubble", body), files));
}

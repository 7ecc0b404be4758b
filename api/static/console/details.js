// Beside the conversation: the brief, case notes, the wrap-up, and what the thread has cost.
import { h, redraw, titled } from "../common/dom.js";
import { iconButton } from "../common/icons.js";
import { ask, facts, field } from "./parts.js";
import { get } from "./session.js";
import { count, money, plural, team, tokens, when } from "./words.js";

const BACKGROUND = ["Earlier", "Tried"]; // lines of the brief that would push the rest out of sight

export function details(open) {
  const element = h("aside.details", { "aria-label": "Details", tabindex: 0 });
  const section = (title, content, control) => h("section", h(".line", h("h2", title), control), content);

  const sections = {
    brief(text) {
      const lines = text.split("\n").map((line) => line.match(/^([^:]{1,70}): (.*)/s)?.slice(1) ?? ["", line]);
      const groups = [...Map.groupBy(lines, ([name]) => name)].filter(([name]) => !name.startsWith("Note, "));
      const entry = ([name, said]) => [h("dt", name), said.map(([, words]) => h("dd", { dir: "auto" }, words))];
      const list = (some) => h("dl.brief", some.map(entry));
      const { now = [], past = [] } = Object.groupBy(groups, ([name]) => (BACKGROUND.includes(name) ? "past" : "now"));
      return section("Brief", [list(now), h("details", h("summary", "What came before"), list(past))]);
    },
    notes(notes) {
      const note = ([key, { text, author, version }]) => {
        const onclick = () => editNote(open, key, text, version);
        const credit = h("small", `${author} · version ${version}`);
        return h("button.note", { id: `note-${key}`, title: "Edit", onclick }, h("b", key), h("span", text), credit);
      };
      const list = Object.entries(notes).map(note);
      const add = iconButton("plus", "Add a case note", () => editNote(open, "", "", 0), { id: "add-note" });
      return section("Case notes", list.length ? list : h("p.muted", "Facts that agents and operators share."), add);
    },
    wrapUp(stages) {
      const output = (value) =>
        Array.isArray(value)
          ? h(".chips", value.length ? value.map((tag) => h("span.chip", tag)) : "None")
          : typeof value === "number"
            ? `${value} of 5`
            : value;
      const entry = ([name, value]) => [h("dt", titled(name)), h("dd", output(value))];
      return section("Wrap-up", h("dl.brief", Object.entries(stages).map(entry)));
    },
    about: (pairs) => section("Thread", facts(pairs)),
    usage(usage) {
      const spent = (used) =>
        [
          plural(used.calls, "call"),
          tokens(used) && `${count(tokens(used))} tokens`,
          used.cost && `cost ${money(used.cost)}`,
        ]
          .filter(Boolean)
          .join(" · ");
      return section("Usage", facts(Object.entries(usage).map(([agent, used]) => [team(agent), spent(used)])));
    },
  };

  function update() {
    const { escalation, notes, wrap_up, usage, customer_id, owner, created_at } = open.thread;
    const about = [
      ["Customer", customer_id ?? "Not signed in"],
      ["Owner", team(owner)],
      ["Began", when(created_at)],
      ["Id", open.id],
    ];
    const ifAny = (values) => Object.keys(values).length > 0 && values;
    const all = { brief: escalation?.brief, wrapUp: ifAny(wrap_up), notes, about, usage: ifAny(usage) };
    redraw(
      element,
      Object.entries(all).filter(([, value]) => value),
      ([name, value]) => sections[name](value),
    );
  }

  return { element, update };
}

/** The desk refuses a stale version and says what the note is now. Saving once more then replaces that. */
function editNote(open, key, text, version) {
  const content = [
    field("Name", h("input", { name: "key", value: key, required: true, maxlength: 60, readonly: Boolean(key) })),
    field("Fact", h("textarea", { name: "text", rows: 3, maxlength: 500, autofocus: Boolean(key) }, text)),
    h("p.muted", "Agents read case notes. The customer does not."),
  ];
  const seen = new Map([[key, version]]);
  ask(key ? "Edit the case note" : "Add a case note", content, "Save", async (values) => {
    try {
      await open.act("notes", { ...values, version: seen.get(values.key) ?? 0 });
    } catch (failure) {
      const current = failure.status === 409 && (await get(open.path)).notes[values.key];
      if (!current) throw failure;
      seen.set(values.key, current.version);
      throw new Error(`${current.author} has written “${current.text}” there. Save again to replace it.`);
    }
  });
}

// The panel beside the conversation: the brief, notes, the customer's context and past, and what the thread has cost.
import { h, redraw, titled } from "../common/dom.js";
import { hasStatus } from "../common/http.js";
import { iconButton } from "../common/icons.js";
import { ask, field } from "./parts.js";
import { drawMemory, drawOtherThread } from "./past.js";
import { get, me } from "./session.js";
import { money, numeral, plural, teamLabel, totalTokens, when } from "./words.js";

// These lines of the brief would push the rest out of sight, so they are folded away.
const BACKGROUND = ["Earlier", "Tried"];

/** @param {OpenThread} thread */
export function detailsPanel(thread) {
  const element = h("aside.details", { "aria-label": "Details", tabindex: 0 });

  async function reloadPast() {
    thread.past = await get(`${thread.path}/past`);
    update();
  }

  function update() {
    const { memories, threads } = thread.past;
    const { context, browser } = thread.details;
    const { escalation, notes, wrap_up, usage, customer_id, handled_by, created_at } = thread.details;
    const { email, queue, due_at, variant } = thread.details;
    const about = {
      Customer: customer_id ?? "Not signed in",
      "E-mail": email ?? "",
      Owner: teamLabel(handled_by),
      Queue: me.queues.length > 1 && (escalation || thread.details.approval) ? titled(queue) : "",
      "Reply due": due_at ? when(due_at) : "",
      Variant: variant === "canary" ? "Canary" : "",
      Began: when(created_at),
      Id: thread.id,
    };
    // `redraw` compares items as JSON, so each section holds what it shows, and is drawn again only if that changes.
    const sections = [];
    if (escalation?.brief) sections.push({ brief: escalation.brief, draw: () => briefSection(escalation.brief) });
    if (Object.keys(wrap_up).length) sections.push({ wrap_up, draw: () => wrapUpSection(wrap_up) });
    sections.push({ notes, draw: () => notesSection(thread, notes) });
    const drawFacts = () => memories.map((memory) => drawMemory(memory, reloadPast));
    if (memories.length) sections.push({ memories, draw: () => section("Remembered", drawFacts()) });
    if (threads.length) sections.push({ threads, draw: () => section("Other threads", threads.map(drawOtherThread)) });
    if (Object.keys(context).length) sections.push({ context, draw: () => valuesSection("From your site", context) });
    if (Object.keys(browser).length) sections.push({ browser, draw: () => valuesSection("The browser says", browser) });
    sections.push({ about, draw: () => section("Thread", factList(Object.entries(about))) });
    if (Object.keys(usage).length) sections.push({ usage, draw: () => usageSection(usage) });
    redraw(element, sections, ({ draw }) => draw());
  }

  return { element, update };
}

/** @type {(title: string, content: Child, control?: Child) => HTMLElement} */
const section = (title, content, control) => h("section", h(".line", h("h2", title), control), content);

/** Draw names and their values, leaving out the empty ones. @param {[name: string, value: string][]} facts */
function factList(facts) {
  const rows = facts.filter(([, value]) => value).map(([name, value]) => [h("dt", name), h("dd", value)]);
  return h("dl.facts", rows);
}

/** @type {(title: string, values: Record<string, unknown>) => HTMLElement} */
function valuesSection(title, values) {
  /** @param {unknown} value */
  const written = (value) => (typeof value === "string" ? value : JSON.stringify(value));
  return section(title, factList(Object.entries(values).map(([name, value]) => [titled(name), written(value)])));
}

/** Draw the brief. It is stored only as text, in lines such as "Wants: a refund". @param {string} brief */
function briefSection(brief) {
  const lines = brief.split("\n").map((line) => {
    const [, name = "", words = line] = line.match(/^([^:]{1,70}): (.*)/s) ?? [];
    return { name, words };
  });
  const present = [];
  const past = [];
  for (const [name, group] of Map.groupBy(lines, (line) => line.name)) {
    // Case notes have a section of their own.
    if (name.startsWith("Note, ")) continue;
    const entry = [h("dt", name), group.map(({ words }) => h("dd", { dir: "auto" }, words))];
    if (BACKGROUND.includes(name)) past.push(entry);
    else present.push(entry);
  }
  const folded = h("details", h("summary", "What came before"), h("dl.brief", past));
  return section("Brief", [h("dl.brief", present), folded]);
}

/** @param {Schema["Details"]["wrap_up"]} stages */
function wrapUpSection(stages) {
  const rows = Object.entries(stages).map(([name, output]) => [h("dt", titled(name)), h("dd", drawOutput(output))]);
  return section("Wrap-up", h("dl.brief", rows));
}

/**
 * Draw a stage's output, which is a text, a score or a list of tags.
 * @param {Schema["Details"]["wrap_up"][string]} output
 */
function drawOutput(output) {
  if (typeof output === "string") return output;
  if (typeof output === "number") return `${output} of 5`;
  return h(".chips", output.length ? output.map((tag) => h("span.chip", tag)) : "None");
}

/** @param {Schema["Details"]["usage"]} usage */
function usageSection(usage) {
  return section("Usage", factList(Object.entries(usage).map(([agent, used]) => [teamLabel(agent), spending(used)])));
}

/** @param {Schema["Usage"]} used */
function spending(used) {
  const parts = [plural(used.calls ?? 0, "call")];
  if (totalTokens(used)) parts.push(`${numeral(totalTokens(used))} tokens`);
  if (used.cost) parts.push(`cost ${money(used.cost)}`);
  return parts.join(" · ");
}

/** @type {(thread: OpenThread, notes: Schema["Details"]["notes"]) => HTMLElement} */
function notesSection(thread, notes) {
  const buttons = Object.entries(notes).map(([key, { text, author, version }]) => {
    const onclick = () => editNote(thread, key, text, version);
    const credit = h("small", `${author} · version ${version}`);
    return h("button.note", { id: `note-${key}`, title: "Edit", onclick }, h("b", key), h("span", text), credit);
  });
  const add = iconButton("plus", "Add a case note", () => editNote(thread, "", "", 0), { id: "add-note" });
  return section("Case notes", buttons.length ? buttons : h("p.muted", "Facts that agents and operators share."), add);
}

/**
 * Open the dialog for a case note. If the desk refuses a stale version, the dialog says what the note is now.
 * Saving once more then replaces that.
 * @type {(thread: OpenThread, key: string, text: string, version: number) => void}
 */
function editNote(thread, key, text, version) {
  const content = [
    field("Name", h("input", { name: "key", value: key, required: true, maxlength: 60, readonly: Boolean(key) })),
    field("Fact", h("textarea", { name: "text", rows: 3, maxlength: 500, autofocus: Boolean(key) }, text)),
    h("p.muted", "Agents read case notes. The customer does not."),
  ];
  const seenVersions = new Map([[key, version]]);
  ask(key ? "Edit the case note" : "Add a case note", content, "Save", async (values) => {
    try {
      await thread.act("notes", { ...values, version: seenVersions.get(values.key) ?? 0 });
    } catch (error) {
      const current = hasStatus(error, 409) && (await get(thread.path)).notes[values.key];
      if (!current) throw error;
      seenVersions.set(values.key, current.version);
      throw new Error(`${current.author} has written “${current.text}” there. Save again to replace it.`);
    }
  });
}

// Under the conversation, this shows what the thread needs now, and the box for replies and private notes.
import { fill, h, redraw, submitOnEnter } from "../common/dom.js";
import { icon } from "../common/icons.js";
import { addressOf } from "./addresses.js";
import { action, ask, button, field, toast } from "./parts.js";
import { me, post } from "./session.js";
import { pretty, reasonLabel, teamLabel } from "./words.js";

/**
 * The fields that decide what a thread needs.
 * @typedef {Pick<Schema["Details"],
 *   "status" | "operator" | "owner" | "approval" | "confirmation" | "escalation" | "parent">} Standing
 */

/**
 * The ways to write on a thread. Each is named after the route that it posts to.
 * @type {Record<string, { tab: string, label: string, send: string }>}
 */
const MODES = {
  reply: { tab: "Reply", label: "Reply to the customer", send: "Send" },
  comments: { tab: "Private note", label: "A note that only operators see", send: "Add note" },
  chat: { tab: "As the customer", label: "Write as the customer", send: "Send" },
};

/**
 * Unsent texts by thread and mode, so that looking at another thread loses nothing.
 * @type {Map<string, string>}
 */
export const drafts = new Map();

/** @param {OpenThread} thread */
export function composer(thread) {
  let mode = ""; // The first update chooses it.
  const draftKey = () => `${thread.id} ${mode}`;
  const need = h("div");
  const tabs = Object.entries(MODES).map(([name, { tab }]) =>
    h("button", { type: "button", value: name, onclick: () => choose(name) }, tab),
  );
  const input = h("textarea", { rows: 2, dir: "auto", onkeydown: submitOnEnter });
  input.addEventListener("input", () => drafts.set(draftKey(), input.value));
  const suggestButton = button(".quiet", suggest, icon("spark"), "Suggest a reply");
  const sendButton = h("button.button.primary");
  const form = h(
    "form.composer",
    { onsubmit: action(send) },
    h(".modes", tabs),
    input,
    h(".buttons", suggestButton, sendButton),
  );

  /** @param {string} name */
  function choose(name) {
    mode = name;
    update();
    input.focus();
  }

  /** @type {(key: string, text: string) => void} */
  function setDraft(key, text) {
    drafts.set(key, text);
    update();
  }

  async function send() {
    const key = draftKey();
    const text = input.value;
    if (!text.trim()) return;
    if (mode === "chat") await post(`${thread.path}/chat`, { text });
    else await thread.act(mode, { text });
    // Whatever was typed in the meantime stays.
    setDraft(key, drafts.get(key)?.replace(text, "") ?? "");
  }

  async function suggest() {
    const key = draftKey();
    const { text } = await post(`${thread.path}/suggestion`, {});
    if (!text) return toast("The agents have nothing to suggest for this one.", "bad");
    setDraft(key, [drafts.get(key), text].filter(Boolean).join("\n\n"));
    input.focus();
  }

  function update() {
    const { status, operator, owner, approval, confirmation, escalation, parent } = thread.details;
    const standing = { status, operator, owner, approval, confirmation, escalation, parent };
    mode ||= parent ? "chat" : "reply";
    const isLocked = mode === "reply" && operator !== me.name;
    redraw(need, [standing], () => drawNeed(standing, thread));
    for (const tab of tabs) {
      tab.setAttribute("aria-pressed", String(tab.value === mode));
      tab.hidden = tab.value === "chat" && !parent;
    }
    const text = drafts.get(draftKey()) ?? "";
    if (input.value !== text) input.value = text;
    input.setAttribute("aria-label", MODES[mode].label);
    input.placeholder = isLocked ? "Only the operator who holds a thread can reply" : `${MODES[mode].label}…`;
    input.disabled = isLocked;
    sendButton.disabled = isLocked;
    suggestButton.hidden = mode !== "reply";
    form.dataset.mode = mode;
    form.classList.toggle("locked", isLocked);
    fill(sendButton, MODES[mode].send);
  }

  /** Focus the box, and say whether that worked. */
  function focus() {
    input.focus();
    return document.activeElement === input;
  }

  return { element: h(".dock", need, form), update, focus };
}

/** @type {(classes: string, words: Child, control?: Child) => HTMLElement} */
const needBar = (classes, words, control) => h(`.need${classes}`, h("p", words), control);

/**
 * Draw what the thread needs from an operator now.
 * @type {(standing: Standing, thread: OpenThread) => HTMLElement}
 */
function drawNeed({ status, operator, owner, approval, confirmation, escalation, parent }, thread) {
  const claim = () => thread.act("claim");
  if (approval) return approvalCard(approval, Boolean(parent), thread);
  if (status === "waiting") {
    const why = escalation && h("b", `${reasonLabel(escalation.reason)}. `);
    return needBar(".warn", [why, "Claim the thread to reply."], button(".primary", claim, "Claim"));
  }
  if (parent) {
    const link = h("a", { href: addressOf(parent) }, parent);
    return needBar("", ["A sandbox, forked from ", link, ". Its writes are simulated."]);
  }
  if (status === "open") {
    const doing = confirmation ? "is waiting for the customer's yes" : "is answering this thread";
    return needBar("", `${teamLabel(owner)} ${doing}.`, button("", claim, "Take over"));
  }
  if (status === "closed") return needBar("", "Closed. It opens again if the customer writes.");
  return operator === me.name ? h("div") : needBar("", `${operator} holds this thread.`);
}

/** @type {(approval: Schema["Approval"], isSandbox: boolean, thread: OpenThread) => HTMLElement} */
function approvalCard({ id, tool, args, summary, confirmed }, isSandbox, thread) {
  /** @type {(approve: boolean, reason?: string) => Promise<unknown>} */
  function decide(approve, reason) {
    const seen = thread.steps.at(-1)?.seq;
    return thread.act(`approvals/${encodeURIComponent(id)}`, { approve, reason, seen });
  }
  function decline() {
    const content = [
      field("Reason (optional)", h("textarea", { name: "reason", rows: 2, dir: "auto", autofocus: true })),
      h("p.muted", "The agent reads it, and may pass it on to the customer."),
    ];
    ask("Decline this call?", content, "Decline the call", ({ reason }) => decide(false, reason));
  }
  const warning = h("p", `This declines the call to ${tool}, and the thread becomes yours.`);
  const takeOver = () => ask("Take over this thread?", warning, "Take over", () => thread.act("claim"));
  const rows = Object.entries(args).map(([name, value]) => [h("dt", name), h("dd", exactly(value))]);
  return h(
    "section.need.approve",
    { "aria-label": "Approval" },
    h("p", icon("lock"), h("b", "Approve this call?"), h("code", tool), isSandbox && h("span.chip", "Simulated")),
    h("p.summary", h("span.verbatim", { dir: "auto" }, summary), confirmed && h("span.chip", "The customer confirmed")),
    h("dl.arguments", { tabindex: 0 }, rows.length ? rows : [h("dt", "No arguments"), h("dd")]),
    h(
      ".buttons",
      button(".quiet", takeOver, "Take over"),
      button("", decline, "Decline"),
      button(".primary", () => decide(true), "Approve"),
    ),
  );
}

/**
 * Write a value as JSON, and spell out the characters that cannot be seen or that reorder the others.
 * @param {unknown} value
 */
function exactly(value) {
  const text = typeof value === "string" ? JSON.stringify(value) : pretty(value);
  return text.replace(/\p{Cf}/gu, (character) => `\\u{${character.codePointAt(0)?.toString(16)}}`);
}

// Under the conversation, this shows what the thread needs from an operator now: a claim, or a decision.
import { h, redraw } from "../common/dom.js";
import { icon } from "../common/icons.js";
import { handBack } from "./actions.js";
import { addressOf } from "./addresses.js";
import { withKey } from "./keys.js";
import { ask, button, field } from "./parts.js";
import { me } from "./session.js";
import { pretty, reasonLabel, teamLabel } from "./words.js";

// A card's buttons wake after this long, so that a click which was meant for the card before it does nothing.
const READING_MS = 1200;

/** @param {OpenThread} thread */
export function needPanel(thread) {
  const element = h("div");
  function update() {
    const { status, operator, owner, approval, confirmation, escalation, asked } = thread.details;
    // A card is also drawn anew when the customer writes, since that may change the decision.
    const shown = { status, operator, owner, approval, confirmation, escalation, asked: approval && asked };
    redraw(element, [shown], () => drawNeed(thread));
  }
  return { element, update };
}

/** @type {(classes: string, words: Child, control?: Child) => HTMLElement} */
const needBar = (classes, words, control) => h(`.need${classes}`, h("p", words), control);

/** @param {OpenThread} thread */
function drawNeed(thread) {
  const { status, operator, owner, approval, confirmation, escalation, parent } = thread.details;
  const claim = () => thread.act("claim");
  if (approval) return approvalCard(approval, thread);
  if (parent && owner === "human") {
    const why = "This sandbox is with a person, so no agent answers what you write as the customer.";
    return needBar(".warn", why, button(".primary", () => handBack(thread), "Hand to an agent"));
  }
  if (parent) {
    const link = h("a", { href: addressOf(parent) }, parent);
    return needBar("", ["A sandbox, forked from ", link, ". Its writes are simulated."]);
  }
  if (status === "waiting") {
    const why = escalation && h("b", `${reasonLabel(escalation.reason)}. `);
    return needBar(".warn", [why, "Claim the thread to reply."], withKey("c", button(".primary", claim, "Claim")));
  }
  if (status === "open") {
    const doing = confirmation ? "is waiting for the customer's yes" : "is answering this thread";
    return needBar("", `${teamLabel(owner)} ${doing}.`, button("", claim, "Take over"));
  }
  if (status === "closed") {
    const reopen = button("", () => thread.act("reopen"), "Reopen");
    return needBar("", "Closed. It opens again if the customer writes.", reopen);
  }
  return operator === me.name ? h("div") : needBar("", `${operator} holds this thread.`);
}

/**
 * Say which of a turn's approvals this is, as in "1 of 2". It is empty if there is only the one.
 * @type {(approvalId: string, steps: Step[]) => string}
 */
function placeAmongOthers(approvalId, steps) {
  const questions = steps.filter((step) => step.kind === "approval");
  // A call that is asked about again has a number added to its id.
  const first = questions.find(({ id }) => approvalId === id || approvalId.startsWith(`${id}-`));
  const calls = [...new Set(questions.filter(({ turn }) => turn === first?.turn).map(({ id }) => id))];
  return first && calls.length > 1 ? `${calls.indexOf(first.id) + 1} of ${calls.length}` : "";
}

/** @type {(approval: Schema["Approval"], thread: OpenThread) => HTMLElement} */
function approvalCard({ id, tool, args, summary, confirmed }, thread) {
  const seen = thread.steps.at(-1)?.seq;
  /** @type {(approve: boolean, reason?: string) => Promise<unknown>} */
  const decide = (approve, reason) => thread.act(`approvals/${encodeURIComponent(id)}`, { approve, reason, seen });
  function decline() {
    const content = [
      field("Reason (optional)", h("textarea", { name: "reason", rows: 2, dir: "auto", autofocus: true })),
      h("p.muted", "The agent reads it, and may pass it on to the customer."),
    ];
    ask("Decline this call?", content, "Decline the call", ({ reason }) => decide(false, reason), thread.outdated);
  }
  function takeOver() {
    const warning = h("p", `This declines the call to ${tool}, and the thread becomes yours.`);
    ask("Take over this thread?", warning, "Take over", () => thread.act("claim"), thread.outdated);
  }
  const buttons = [
    button(".quiet", takeOver, "Take over"),
    button("", decline, "Decline"),
    button(".primary", () => decide(true), "Approve"),
  ];
  /** @param {boolean} isAsleep */
  const setAsleep = (isAsleep) => buttons.forEach((each) => (each.disabled = isAsleep));
  setAsleep(true);
  setTimeout(() => setAsleep(false), READING_MS);

  const remarks = [placeAmongOthers(id, thread.steps), thread.details.parent && "Simulated"].filter(Boolean);
  const chips = remarks.map((remark) => h("span.chip", remark));
  const rows = Object.entries(args).map(([name, value]) => [h("dt", name), h("dd", exactly(value))]);
  return h(
    "section.need.approve",
    { "aria-label": "Approval" },
    h("p", icon("lock"), h("b", "Approve this call?"), h("code", tool), chips),
    h("p.summary", h("span.verbatim", { dir: "auto" }, summary), confirmed && h("span.chip", "The customer confirmed")),
    h("dl.arguments", { tabindex: 0 }, rows.length ? rows : [h("dt", "No arguments"), h("dd")]),
    h(".buttons", buttons),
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

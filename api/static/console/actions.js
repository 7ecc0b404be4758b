// The buttons above a thread, and their dialogs: hand back, unclaim, move and close.
import { h, titled } from "../common/dom.js";
import { icon } from "../common/icons.js";
import { withKey } from "./keys.js";
import { latest } from "./live.js";
import { ask, button, field, option, toast } from "./parts.js";
import { me } from "./session.js";
import { isMessageFrom } from "./steps.js";
import { customerLabel, teamLabel } from "./words.js";

const STILL_WAITING = "The customer is still waiting for a person's reply.";

/** @param {OpenThread} thread */
export function drawActions(thread) {
  const { status, operator, parent } = thread.details;
  const isMine = operator === me.name;
  const canMove = ["waiting", "claimed"].includes(status) || (status === "approval" && me.queues.length > 1);
  /** @type {(key: string, work: () => unknown, ...label: Child[]) => HTMLElement} */
  const keyed = (key, work, ...label) => withKey(key, button("", work, label));
  return h(
    ".buttons",
    isMine && keyed("h", () => handBack(thread), "Hand back"),
    isMine && keyed("u", () => thread.act("unclaim"), "Unclaim"),
    canMove && !parent && keyed("m", () => move(thread), "Move"),
    status !== "closed" && keyed("e", () => close(thread), icon("check"), "Close"),
  );
}

/**
 * Return the agent who last sent the thread to a person, if its desk still has it.
 * @type {(thread: OpenThread, steps?: Step[]) => string | null}
 */
export function lastAgent(thread, steps = thread.steps) {
  const name = steps.findLast((step) => step.kind === "escalation")?.from;
  return name && thread.details.owners.includes(name) ? name : null;
}

/** Ask which agent gets the thread. The one that escalated it is offered first. @param {OpenThread} thread */
export function handBack(thread) {
  const agents = thread.details.owners.map((name) => option(name, teamLabel(name)));
  const choice = h("select", { name: "to" }, agents);
  choice.value = lastAgent(thread) ?? choice.value;
  const words = h("p.muted", "It knows what you said, and answers whatever the customer has asked since.");
  /** @param {Record<string, string>} values */
  const release = ({ to }) => thread.act("release", { to, answer: true });
  const warning = !thread.details.parent && isOwedReply(thread) && h("p", STILL_WAITING);
  ask("Hand back to an agent", [warning, field("Agent", choice), words], "Hand back", release, thread.outdated);
}

/** Ask for another queue or a colleague. @param {OpenThread} thread */
function move(thread) {
  const { queue, status, operator } = thread.details;
  const queues = me.queues.map(({ name }) => option(name, titled(name)));
  const queueChoice = h("select", { name: "queue" }, queues);
  if (me.queues.some(({ name }) => name === queue)) queueChoice.value = queue;
  const colleagues = knownOperators().filter((name) => name !== operator);
  const people = colleagues.map((name) => option(name, name === me.name ? `${name} (you)` : name));
  const content = [
    me.queues.length > 1 && field("Queue", queueChoice),
    status !== "approval" && field("Give it to", h("select", { name: "to" }, option("", "Whoever is free"), people)),
    h("p.muted", "The customer keeps the time that they have waited."),
  ];
  /** @param {Record<string, string>} values */
  const assign = (values) => thread.act("assign", { queue: values.queue ?? queueChoice.value, to: values.to || null });
  ask("Move this thread", content, "Move", assign, thread.outdated);
}

/** List the operators who have keys. With the API key, add those who are seen at work. */
function knownOperators() {
  const holders = latest.inbox?.claimed.flatMap(({ operator }) => operator ?? []) ?? [];
  const lookers = Object.values(latest.viewers?.threads ?? {}).flat();
  const withoutKeys = me.operator ? [] : [...holders, ...lookers];
  return [...new Set([me.name, ...me.colleagues, ...withoutKeys])].sort();
}

/** Close the thread, and offer to undo that. It asks first if someone would be cut short. @param {OpenThread} thread */
async function close(thread) {
  async function closeNow() {
    await thread.act("close", { tell: true });
    const undo = button("", () => thread.act("reopen").then(() => toast("The thread is open again.")), "Undo");
    toast(`Closed the thread of ${customerLabel(thread.details)}.`, "good", undo);
  }
  const warning = warningAgainstClosing(thread);
  if (!warning) return closeNow();
  const content = [h("p", warning), h("p.muted", "The customer is told that it is closed.")];
  ask("Close this thread?", content, "Close the thread", closeNow, thread.outdated);
}

/** @param {OpenThread} thread */
function warningAgainstClosing(thread) {
  const { approval, operator } = thread.details;
  if (approval) return `This declines the call to ${approval.tool}. ${untoldWrites(thread.steps)}`;
  if (operator && operator !== me.name) return `${operator} is working on it.`;
  if (isOwedReply(thread)) return STILL_WAITING;
  const last = thread.steps.findLast((step) => isMessageFrom(step, "customer", "operator", "agent"));
  return operator && last?.role === "customer" ? "The customer's last message has had no reply." : "";
}

/** Say whether the customer is waiting for a person, and none has replied. @param {OpenThread} thread */
function isOwedReply({ details: { escalation }, steps }) {
  const sinceEscalation = steps.slice(steps.findLastIndex(({ kind }) => kind === "escalation"));
  const hasReplied = sinceEscalation.some((step) => isMessageFrom(step, "operator"));
  return escalation !== null && escalation.reason !== "takeover" && !hasReplied;
}

/** Name the changes that have been made since the last reply, or return "". @param {Step[]} steps */
function untoldWrites(steps) {
  const sinceReply = steps.slice(steps.findLastIndex((step) => isMessageFrom(step, "agent", "operator")) + 1);
  const tools = sinceReply.flatMap((step) => (step.kind === "tool" && step.writes && !step.error ? [step.tool] : []));
  const advice = "If you decline this call instead, the agent will tell them.";
  return tools.length ? `The customer has not been told that ${tools.join(" and ")} ran earlier. ${advice}` : "";
}

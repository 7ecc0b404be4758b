// Puts a journal's step into words: one line, and what went in and came out.
import { h, titled } from "../common/dom.js";
import { pretty, reason, team } from "./words.js";

const EVERY_STEPS_FIELDS = ["seq", "turn", "kind", "at", "path"];
const PICTURES = {
  message: "chat",
  model: "spark",
  tool: "tool",
  tool_start: "tool",
  handoff: "handoff",
  route: "handoff",
  release: "handoff",
  escalation: "person",
  claim: "person",
  unclaim: "inbox",
  approval: "lock",
  pause: "lock",
  comment: "lock",
  decision: "check",
  close: "check",
  outage: "alert",
  rejection: "alert",
  note: "article",
  wrap_up: "article",
};

export const pictureOf = (step) => (step.error ? "alert" : (PICTURES[step.kind] ?? "info"));

/** A helper works under its agent's name, and only the path tells them apart. */
const who = (step) => (step.role === "helper" ? `${team(step.agent)}'s helper` : team(step.agent));

const HEADLINES = {
  open: (step) => `Opened with ${team(step.owner)}`,
  customer: (step) => `Customer ${step.customer_id} is signed in`,
  desk: () => "Desk version noted",
  message: ({ role, author }) =>
    ({ customer: "The customer wrote", notice: "The customer was told" })[role] ??
    `${role === "agent" ? team(author) : author} replied`,
  model: (step) => `${who(step)} asked ${step.model === "builtin" ? "the built-in engine" : "the model"}`,
  outage: (step) => `${who(step)} could not reach the model`,
  rejection: (step) => `A draft was refused (${step.why})`,
  route: (step) => `The router picked ${team(step.to)}`,
  tool_start: (step) => `${who(step)} started ${step.tool}`,
  tool: (step) =>
    step.declined
      ? `${step.tool} was not run`
      : `${who(step)} ran ${step.tool}${step.error ? ", which failed" : step.simulated ? " (simulated)" : ""}`,
  handoff: (step) => `${team(step.from)} handed over to ${team(step.to)}`,
  escalation: (step) => `Escalated: ${reason(step.reason).toLowerCase()}`,
  approval: (step) => `${who(step)} asked for approval of ${step.tool}`,
  pause: () => "Paused for an approval",
  held: () => "Held for a person",
  decision: (step) => `${step.operator} ${step.approve ? "approved" : "declined"} the call`,
  claim: (step) => `${step.operator} claimed the thread`,
  unclaim: (step) =>
    step.idle ? "Back in the inbox, as its operator was idle" : `${step.operator} put it back in the inbox`,
  release: (step) => `${step.operator} handed back to ${team(step.to)}`,
  close: (step) => `${step.operator} closed the thread`,
  comment: (step) => `${step.operator} left a private note`,
  note: (step) => `${step.author} wrote the case note “${step.key}”`,
  rating: (step) => `Rated ${step.rating === "up" ? "helpful" : "not helpful"}`,
  correction: (step) => `${step.operator} corrected the team to ${team(step.team)}`,
  wrap_up: (step) => `Wrap-up: ${step.stage}`,
};

export const headline = (step) => HEADLINES[step.kind]?.(step) ?? titled(step.kind);

/** `earlier` are the steps before it, from which a model's input is read. */
export function inputAndOutput(step, earlier) {
  const block = ([title, value]) => value && h("div", h("b", title), h("pre", { dir: "auto" }, pretty(value)));
  return h(".blocks", Object.entries(partsOf(step, earlier)).map(block));
}

function partsOf(step, earlier) {
  if (step.kind === "model") {
    const calls = (step.calls ?? []).map(({ name, args }) => `${name}(${pretty(args)})`);
    const output = [step.text, ...calls, step.escalation && `Escalates: ${step.escalation}`, step.fault];
    return {
      "Input: what was new to it": newTo(step, earlier),
      Output: output.filter(Boolean).join("\n\n") || "Nothing",
      "Failed attempts": step.failures?.join("\n"),
    };
  }
  if (step.args) return { Input: step.args, Output: step.result };
  if (step.text ?? step.brief) return { [step.brief ? "Brief" : "Text"]: step.text ?? step.brief };
  return { Fields: Object.fromEntries(Object.entries(step).filter(([name]) => !EVERY_STEPS_FIELDS.includes(name))) };
}

/** The journal keeps no prompts. This is what the history gained since the last call in the same context. */
function newTo(step, earlier) {
  if (step.role === "reviewer") return earlier.findLast((other) => other.kind === "model" && !other.path)?.text;
  const context = earlier.filter((other) => other.path === step.path);
  const last = context.findLastIndex((other) => other.kind === "model");
  const callId = step.path.split("/").at(-1);
  const task = last < 0 && earlier.flatMap((other) => other.calls ?? []).find(({ id }) => id === callId)?.args.task;
  const lines = context.slice(last + 1).map((other) => {
    if (other.role === "customer" || other.role === "operator") return `${other.author}: ${other.text}`;
    if (other.kind === "tool") return `${other.tool}: ${pretty(other.result)}`;
    if (other.kind === "handoff") return [headline(other), other.reason].filter(Boolean).join(": ");
    return other.kind === "release" ? headline(other) : other.feedback;
  });
  return [task && `task: ${task}`, ...lines].filter(Boolean).join("\n\n");
}

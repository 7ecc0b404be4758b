// Puts a journal's step into words: one line, and what went in and came out.
import { h, titled } from "../common/dom.js";
import { textBlock } from "./parts.js";
import { pretty, reasonLabel, teamLabel } from "./words.js";

const COMMON_FIELDS = ["seq", "turn", "kind", "at", "path"];

const CLOSED_BY = new Map([
  ["desk", "Closed, as it had gone quiet"],
  ["customer", "The customer began a new conversation"],
]);

/**
 * How each kind of step is shown. The type check fails until every kind that the server has is here.
 * @type {StepViews}
 */
const VIEWS = {
  // The conversation
  open: {
    picture: "info",
    headline: ({ owner, a2a, variant }) =>
      `Opened${a2a ? " over A2A" : ""} with ${teamLabel(owner)}${variant === "canary" ? ", on the canary" : ""}`,
  },
  customer: { picture: "info", headline: (step) => `Customer ${step.customer_id} is signed in` },
  address: { picture: "info", headline: (step) => `By e-mail, with ${step.email}` },
  context: {
    picture: "info",
    headline: (step) => (step.context ? "The site sent context" : "The browser said where it is"),
  },
  recall: { picture: "article", headline: () => "Recalled the customer's past" },
  desk: { picture: "info", headline: () => "Desk version noted" },
  prompt: { picture: "info", headline: () => "Prompt" },
  message: { picture: "chat", headline: messageHeadline },
  lapse: { picture: "info", headline: (step) => `The confirmation ${step.expired ? "expired" : "was withdrawn"}` },
  held: { picture: "info", headline: () => "Held for a person" },
  withdraw: { picture: "handoff", headline: (step) => `The customer stopped waiting, so ${teamLabel(step.to)} has it` },
  rating: { picture: "info", headline: (step) => `Rated ${step.rating === "up" ? "helpful" : "not helpful"}` },

  // What agents do
  meanwhile: { picture: "chat", headline: (step) => `${teamLabel(step.agent)} answers while the customer waits` },
  route: { picture: "handoff", headline: (step) => `The router picked ${teamLabel(step.to)}` },
  model: { picture: "spark", headline: modelHeadline },
  outage: { picture: "alert", headline: (step) => `${askerOf(step)} could not reach the model` },
  rejection: { picture: "alert", headline: (step) => `A draft was refused (${step.why})` },
  check: { picture: "lock", headline: checkHeadline },
  tool_start: {
    picture: "tool",
    headline: ({ agent, tool }) =>
      isPartner(tool) ? `The desk began to ask ${teamLabel(agent)}` : `${teamLabel(agent)} started ${tool}`,
  },
  tool: { picture: "tool", headline: toolHeadline },
  confirmation: {
    picture: "lock",
    headline: (step) => `${teamLabel(step.agent)} asked the customer to confirm ${step.tool}`,
  },
  approval: { picture: "lock", headline: (step) => `${teamLabel(step.agent)} asked for approval of ${step.tool}` },
  pause: {
    picture: "lock",
    headline: (step) => `Paused for ${step.waits_for === "customer" ? "the customer's yes" : "an approval"}`,
  },
  overtaken: { picture: "chat", headline: () => "Gave way to the customer's next message" },
  handoff: { picture: "handoff", headline: (step) => `${teamLabel(step.from)} handed over to ${teamLabel(step.to)}` },
  escalation: { picture: "person", headline: (step) => `Escalated: ${reasonLabel(step.reason).toLowerCase()}` },
  note: { picture: "article", headline: (step) => `${step.author} wrote the case note “${step.key}”` },
  wrap_up: { picture: "article", headline: (step) => `Wrap-up: ${step.stage}` },

  // What operators do
  decision: {
    picture: "check",
    headline: (step) => `${step.operator} ${step.approve ? "approved" : "declined"} the call`,
  },
  claim: {
    picture: "person",
    headline: ({ operator, by }) => (by ? `${by} gave the thread to ${operator}` : `${operator} claimed the thread`),
  },
  move: { picture: "inbox", headline: ({ operator, queue = "general" }) => `${operator} moved it to ${titled(queue)}` },
  overdue: { picture: "alert", headline: () => "The first reply is overdue" },
  unclaim: { picture: "inbox", headline: unclaimHeadline },
  release: { picture: "handoff", headline: (step) => `${step.operator} handed back to ${teamLabel(step.to)}` },
  close: { picture: "check", headline: ({ operator }) => CLOSED_BY.get(operator) ?? `${operator} closed the thread` },
  reopen: { picture: "inbox", headline: (step) => `${step.operator} reopened the thread` },
  comment: { picture: "lock", headline: (step) => `${step.operator} left a private note` },
  correction: {
    picture: "info",
    headline: ({ operator, team }) =>
      team ? `${operator} corrected the team to ${teamLabel(team)}` : `${operator} withdrew a correction`,
  },
  forget: { picture: "article", headline: (step) => `${step.operator} removed a memory` },
};

/**
 * Say whether the step is a message in one of these roles.
 * @type {<R extends Role>(step: Step, ...roles: R[]) => step is MessageFrom<R>}
 */
export function isMessageFrom(step, ...roles) {
  return step.kind === "message" && roles.some((role) => role === step.role);
}

/**
 * Return the step in one line. A tab that was opened before an upgrade may meet a kind that it does not know.
 * @template {StepKind} Kind
 * @param {StepsByKind[Kind] & { kind: Kind }} step
 * @returns {string}
 */
export function headline(step) {
  /** @type {StepViews[Kind] | undefined} */
  const view = VIEWS[step.kind];
  return view ? view.headline(step) : titled(step.kind);
}

/** @type {(step: Step) => IconName} */
export function pictureOf(step) {
  const hasFailed = (step.kind === "tool" || step.kind === "wrap_up") && step.error;
  if (hasFailed) return "alert";
  return VIEWS[step.kind]?.picture ?? "info";
}

/**
 * Say who asked the model. A helper works under its agent's name, so only the role tells them apart.
 * @param {StepsByKind["model" | "outage"]} step
 */
function askerOf({ agent, role }) {
  return role === "helper" ? `${teamLabel(agent)}'s helper` : teamLabel(agent);
}

/** Say whether a step's `tool` or `model` is another company's agent. @param {string} name */
export function isPartner(name) {
  return /^agents\/.+\.md$/.test(name);
}

/** @param {StepsByKind["model"]} step */
function modelHeadline(step) {
  if (isPartner(step.model)) return `${teamLabel(step.agent)}'s answer was taken as it came`;
  return `${askerOf(step)} asked ${step.model === "builtin" ? "the built-in engine" : "the model"}`;
}

/** @param {StepsByKind["message"]} step */
function messageHeadline({ role, author, unfounded, confirms, declines, outbound }) {
  if (outbound) return `Your back end wrote as ${teamLabel(author)}`;
  if (confirms || declines) return `The customer said ${confirms ? "yes" : "no"}`;
  if (role === "customer") return "The customer wrote";
  if (role === "notice") return "The customer was told";
  const doubt = unfounded?.length ? `, with no source for ${unfounded.join(", ")}` : "";
  return `${role === "agent" ? teamLabel(author) : author} replied${doubt}`;
}

/** @param {StepsByKind["unclaim"]} step */
function unclaimHeadline({ operator, idle, revoked }) {
  if (revoked) return `Back in the inbox, as the key of ${revoked} was revoked`;
  return idle ? "Back in the inbox, as its operator was idle" : `${operator} put it back in the inbox`;
}

/** @param {StepsByKind["check"]} step */
function checkHeadline({ tool, refusal, confirm, approval }) {
  if (refusal) return `The check refused ${tool}`;
  const needs = [confirm && "the customer's yes", approval && "an approval"].filter(Boolean);
  return needs.length ? `The rules say that ${tool} needs ${needs.join(" and ")}` : `The rules allow ${tool}`;
}

/** @param {StepsByKind["tool"]} step */
function toolHeadline(step) {
  if (step.refused) return `${step.tool} was refused by its check`;
  if (step.overtaken) return `${step.tool} was not run, as the customer had written again`;
  if (step.cached) return `${teamLabel(step.agent)} used an earlier result of ${step.tool}`;
  if (step.skill) return `${teamLabel(step.agent)} loaded the skill “${step.skill}”`;
  if (step.memory) return `${teamLabel(step.agent)} remembered “${step.memory}”`;
  if (step.declined) return `${step.tool} was not run`;
  if (step.tool === "vote" && step.path.includes(".") && !step.error) {
    return `${teamLabel(step.agent)} voted for “${step.args.choice}”, with confidence ${step.args.confidence}`;
  }
  const name = teamLabel(step.agent);
  const ran = isPartner(step.tool) ? `The desk asked the partner ${name}` : `${name} ran ${step.tool}`;
  if (step.unknown) return `${ran}, and its outcome is not known`;
  if (step.error) return `${ran}, which failed`;
  return step.simulated ? `${ran} (simulated)` : ran;
}

/**
 * Draw what went into a step and what came out. A model's input is read from the `earlier` steps.
 * @type {(step: Step, earlier: Step[]) => HTMLElement}
 */
export function inputAndOutput(step, earlier) {
  const parts = Object.entries(partsOf(step, earlier)).filter(([, value]) => value);
  const blocks = parts.map(([title, value]) => textBlock(title, pretty(value)));
  return h(".blocks", blocks);
}

/**
 * Return the values to show, by their titles.
 * @type {(step: Step, earlier: Step[]) => Record<string, unknown>}
 */
function partsOf(step, earlier) {
  if (step.kind === "model") {
    const calls = (step.calls ?? []).map(callInWords);
    const output = [step.text, ...calls, step.escalation && `Escalates: ${step.escalation}`, step.fault];
    return {
      "Input: what was new to it": newInput(step, earlier),
      Output: output.filter(Boolean).join("\n\n") || "Nothing",
      "Failed attempts": step.failures?.join("\n"),
    };
  }
  if (step.kind === "tool") return { Input: step.args, Output: step.result };
  if (step.kind === "tool_start") return { Input: step.args };
  if (step.kind === "approval" || step.kind === "confirmation") return { Input: step.args, Summary: step.summary };
  if (step.kind === "check") {
    return { Input: step.args, Summary: step.summary, Refusal: step.refusal, "The approval rule failed": step.doubt };
  }
  if (step.kind === "escalation" && step.brief) return { Brief: step.brief };
  if (step.kind === "handoff") return { Reason: step.reason || "None was given" };
  if (step.kind === "message") {
    const files = (step.attachments ?? []).map(({ name, text }) => [`File: ${name}`, text ?? "It has no text."]);
    return { Text: step.text, ...Object.fromEntries(files) };
  }
  if ("text" in step && step.text) return { Text: step.text };
  const ownFields = Object.entries(step).filter(([name]) => !COMMON_FIELDS.includes(name));
  return Object.fromEntries(ownFields.map(([name, value]) => [titled(name), value]));
}

/** @param {Schema["ToolCall"]} call */
function callInWords({ name, args }) {
  const team = name.match(/^transfer_to_(.+)/)?.[1];
  if (!team) return `${name}(${pretty(args)})`;
  return [`Hands over to ${team === "human" ? "a person" : teamLabel(team)}`, args.reason].filter(Boolean).join(": ");
}

/**
 * Return what the history gained since the last model call in the same context.
 * @type {(step: StepsByKind["model"], earlier: Step[]) => string | undefined}
 */
function newInput(step, earlier) {
  const modelSteps = earlier.filter((other) => other.kind === "model");
  if (step.role === "reviewer") return modelSteps.findLast((other) => !other.path)?.text;
  const context = earlier.filter((other) => other.path === step.path);
  const lastCall = context.findLastIndex((other) => other.kind === "model");
  const lines = context.slice(lastCall + 1).map(historyLine);
  if (lastCall < 0) {
    const args = callBehind(step, earlier)?.call.args;
    if (args) lines.unshift(args.task ? `task: ${args.task}` : `question: ${args.question}`);
  }
  return lines.filter(Boolean).join("\n\n");
}

/**
 * Return the call that gave a colleague its task, and who made it. The colleague's path ends with that call's id,
 * and in a huddle with the number of the speech after that.
 * @type {(step: Step, steps: Step[]) => { agent: string, call: Schema["ToolCall"] } | undefined}
 */
export function callBehind({ path }, steps) {
  const callId = path.split("/").at(-1)?.split(".")[0];
  const replies = steps.filter((step) => step.kind === "model");
  const made = replies.flatMap(({ agent, calls = [] }) => calls.map((call) => ({ agent, call })));
  return made.find(({ call }) => call.id === callId);
}

/** Return what a step adds to a model's history, or "" if it adds nothing new. @param {Step} step */
function historyLine(step) {
  if (isMessageFrom(step, "customer") && (step.confirms || step.declines)) return "";
  if (isMessageFrom(step, "customer", "operator") || (step.kind === "message" && step.outbound)) {
    return `${step.author}: ${step.text}`;
  }
  if (step.kind === "tool") return `${step.tool}: ${pretty(step.result)}`;
  if (step.kind === "handoff") return [headline(step), step.reason].filter(Boolean).join(": ");
  if (step.kind === "release" || step.kind === "withdraw") return headline(step);
  return step.kind === "rejection" ? step.feedback : "";
}

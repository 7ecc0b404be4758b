// Works out from a thread's steps where in the graph each was taken, and along which edges the thread got there.
import { callBehind, isMessageFrom } from "./steps.js";

export const START = "__start__";
export const END = "__end__";
export const INTAKE = "intake";
export const APPROVAL = "approval";
export const HUMAN = "human";

/** @type {StepKind[]} */
const WITH_A_PERSON = ["escalation", "claim", "unclaim", "release", "withdraw", "reopen"];
/** An agent's message that one of these follows did not end the turn. @type {StepKind[]} */
const TURN_GOES_ON = ["model", "outage", "tool", "confirmation", "approval", "handoff", "escalation"];

/**
 * Return a visit for each step, in the order in which the agents lived them.
 * @type {(steps: Step[], graph: Schema["Graph"]) => Visit[]}
 */
export function walk(steps, graph) {
  const nodeKinds = new Map(graph.nodes.map(({ name, kind }) => [name, kind]));
  const questions = steps.filter((step) => step.kind === "approval" || step.kind === "confirmation");
  // Whatever is done about a call after its first question is done at the approval node.
  const firstAsked = new Map(questions.toReversed().map(({ id, seq }) => [id, seq]));
  const inTurnOrder = steps.toSorted((one, other) => one.turn - other.turn);
  const turns = Map.groupBy(inTurnOrder, (step) => step.turn);
  let currentNode = START;

  /**
   * Return the nodes that a step leads through. `later` holds the rest of its turn.
   * @type {(step: Step, later: Step[]) => string[]}
   */
  function nodesOf(step, later) {
    if (isMessageFrom(step, "customer")) return later.some(({ kind }) => kind === "held") ? [] : [INTAKE];
    if (isMessageFrom(step, "agent")) {
      if (step.outbound) return [];
      if (later.some(({ kind }) => TURN_GOES_ON.includes(kind))) return [step.author];
      return [step.author, turns.get(step.turn)?.some(({ kind }) => kind === "meanwhile") ? HUMAN : END];
    }
    if ("answer" in step && step.answer) return [HUMAN, INTAKE];
    if (WITH_A_PERSON.includes(step.kind)) return [HUMAN];
    if (step.kind === "pause" || step.kind === "decision") return [APPROVAL];
    if (step.kind === "handoff") return later[0]?.kind === "pause" ? [] : [step.to];
    if ("tool" in step && step.seq > (firstAsked.get(step.id) ?? Infinity)) return [APPROVAL];
    if (step.kind === "overtaken") return step.owner === HUMAN ? [HUMAN] : [step.owner, END];
    return "agent" in step && nodeKinds.get(step.agent) === "agent" && !step.path ? [step.agent] : [];
  }

  /** @type {(step: Step, place: number, turn: Step[]) => Visit} */
  function visit(step, place, turn) {
    if (step.path && "agent" in step && ["agent", "specialist"].includes(nodeKinds.get(step.agent) ?? "")) {
      const asked = callBehind(step, turn);
      const isConsulted = asked?.call.name === `ask_${step.agent}_agent`;
      return { step, node: step.agent, moves: isConsulted ? [[asked.agent, step.agent]] : [] };
    }
    if (step.kind === "open" || (isMessageFrom(step, "customer") && currentNode === END)) currentNode = START;
    // An operator who takes over follows no edge.
    const isTakeover = step.kind === "escalation" && step.reason === "takeover";
    /** @type {Visit["moves"]} */
    const moves = [];
    for (const node of nodesOf(step, turn.slice(place + 1))) {
      if (node !== currentNode && !isTakeover) moves.push([currentNode, node]);
      currentNode = node;
    }
    if (isMessageFrom(step, "agent")) return { step, node: step.author, moves };
    return { step, node: step.path === "wrap_up" ? null : currentNode, moves };
  }

  return [...turns.values()].flatMap((turn) => turn.map(visit));
}

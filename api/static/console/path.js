// Works out from a thread's steps where in the graph each was taken, and along which edges the thread got there.

export const START = "__start__";
export const END = "__end__";
export const INTAKE = "intake";
export const APPROVAL = "approval";
export const HUMAN = "human";
const WITH_A_PERSON = ["escalation", "claim", "unclaim", "release"];
const GOES_ON = ["model", "outage", "tool", "approval", "handoff", "escalation"];

/** For each step, in the order in which the agents lived them: `{ step, node, moves }`. `node` may be null. */
export function walk(steps, graph) {
  const kinds = new Map(graph.nodes.map(({ name, kind }) => [name, kind]));
  const approvals = new Set(steps.filter(({ kind }) => kind === "approval").map(({ id }) => id));
  const turns = Map.groupBy(
    steps.toSorted((one, other) => one.turn - other.turn),
    (step) => step.turn,
  );
  let at = START;

  /** The nodes that this step leads through. */
  function nodesOf(step, later) {
    if (step.role === "customer") return later.some(({ kind }) => kind === "held") ? [] : [INTAKE];
    if (step.role === "agent")
      return later.some(({ kind }) => GOES_ON.includes(kind)) ? [step.author] : [step.author, END];
    if (WITH_A_PERSON.includes(step.kind)) return [HUMAN];
    if (step.kind === "pause" || step.kind === "decision") return [APPROVAL];
    if (step.kind === "handoff") return later[0]?.kind === "pause" ? [] : [step.to];
    if (step.kind.startsWith("tool") && approvals.has(step.id)) return [APPROVAL];
    return kinds.get(step.agent) === "agent" && !step.path ? [step.agent] : [];
  }

  function visit(step, place, turn) {
    if (step.path && kinds.get(step.agent) === "specialist")
      return { step, node: step.agent, moves: [[at, step.agent]] };
    if (step.kind === "open" || (step.role === "customer" && at === END)) at = START;
    const moves = [];
    for (const node of nodesOf(step, turn.slice(place + 1))) {
      // An operator who takes over follows no edge.
      if (node !== at && step.reason !== "takeover") moves.push([at, node]);
      at = node;
    }
    return { step, node: step.role === "agent" ? step.author : step.path === "wrap_up" ? null : at, moves };
  }

  return [...turns.values()].flatMap((turn) => turn.map(visit));
}

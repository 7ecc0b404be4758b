// Draws the desk's graph from left to right, and lights the path that a thread has taken up to a step.
import { svg } from "../common/dom.js";
import { APPROVAL, END, HUMAN, INTAKE, START } from "./path.js";

const ROW = 52;
const HALF = { wide: 54, narrow: 30, high: 15 };

function layOut({ nodes }) {
  const named = (kind) => nodes.filter((node) => node.kind === kind).map(({ name }) => name);
  const [agents, specialists] = [named("agent"), named("specialist")];
  const height = (Math.max(agents.length, specialists.length) + (specialists.length ? 2.2 : 1.6)) * ROW;
  const middle = height / 2;
  const column = (names, x) => names.map((name, row) => [name, x, middle + (row - (names.length - 1) / 2) * ROW]);
  const places = [
    [START, 36, middle],
    [INTAKE, 160, middle],
    ...column(agents, specialists.length ? 316 : 350),
    ...column(specialists, 500),
    [APPROVAL, 620, 22],
    [HUMAN, 620, height - 22],
    [END, 764, middle],
  ];
  // The lead's edge to the end must not run behind a specialist.
  if (specialists.length % 2)
    for (const place of places.filter(([name]) => specialists.includes(name))) place[2] -= ROW / 2.5;
  const box = ([name, x, y]) => [name, { name, x, y, half: name === START || name === END ? HALF.narrow : HALF.wide }];
  const boxes = new Map(places.map(box));
  // These have a column of nodes between them and the people.
  for (const name of [INTAKE, ...(specialists.length ? agents : [])]) boxes.get(name).goesAround = true;
  return { height, boxes };
}

/** An edge and its reverse are one line, which always starts at the left or the top. */
function line(from, to) {
  const isReversed = from.x > to.x || (from.x === to.x && from.y > to.y);
  const [a, b] = isReversed ? [to, from] : [from, to];
  const [right, left, down] = [a.x + a.half, b.x - b.half, Math.sign(b.y - a.y)];
  let points;
  if (a.name === APPROVAL && b.name === HUMAN) {
    points = [
      [a.x, a.y + HALF.high],
      [a.x, a.y + 40],
      [b.x, b.y - 40],
      [b.x, b.y - HALF.high],
    ];
  } else if (a.x === b.x) {
    const bulge = right + 18 + (b.y - a.y) / 5;
    points = [
      [right, a.y + 7],
      [bulge, a.y + 7],
      [bulge, b.y - 7],
      [right, b.y - 7],
    ];
  } else if (a.goesAround && [APPROVAL, HUMAN].includes(b.name)) {
    points = [
      [a.x, a.y + down * HALF.high],
      [a.x, b.y + down * 14],
      [a.x + 20, b.y + down * 6],
      [left, b.y + down * 6],
    ];
  } else {
    const between = (right + left) / 2;
    points = [
      [right, a.y],
      [between, a.y],
      [between, b.y],
      [left, b.y],
    ];
  }
  const [start, ...rest] = isReversed ? points.reverse() : points;
  return `M${start}C${rest.join(" ")}`;
}

export function graphPicture(graph) {
  const { height, boxes } = layOut(graph);
  const size = { viewBox: "0 0 8 8", markerWidth: 9, markerHeight: 9, markerUnits: "userSpaceOnUse" };
  const arrow = svg(
    "marker",
    { id: "arrow", refX: 7.5, refY: 4, orient: "auto", ...size },
    svg("path", { d: "M0 0L8 4 0 8z" }),
  );
  const edges = graph.edges.filter((ends) => ends.every((name) => boxes.has(name)));
  const drawEdge = (ends) =>
    svg("path", { d: line(...ends.map((name) => boxes.get(name))), "data-edge": ends.join(" ") });
  const [faint, lit] = [svg("g.edges", edges.map(drawEdge)), svg("g.edges.lit", edges.map(drawEdge))];
  const nodes = graph.nodes
    .filter(({ name }) => boxes.has(name))
    .map(({ name, kind }) => {
      const { x, y, half } = boxes.get(name);
      const label = name.replace(/^__|__$/g, "");
      const shape = {
        x: x - half,
        y: y - HALF.high,
        width: 2 * half,
        height: 2 * HALF.high,
        rx: kind === "desk" ? HALF.high : 7,
      };
      const text = svg("text", { x, y }, label.length > 14 ? `${label.slice(0, 13)}…` : label);
      return svg(`g.node.${kind}`, { "data-node": name }, svg("title", label), svg("rect", shape), text);
    });
  const element = svg("svg.graph", { viewBox: `0 0 800 ${height}`, role: "img" }, arrow, faint, lit, nodes);

  /** `visits` are those of `walk`, up to the step that is shown. */
  function light(visits) {
    const { node: current, step } = visits.at(-1);
    const keys = (some) => new Set(some.flatMap(({ moves }) => moves.map((ends) => ends.join(" "))));
    const [taken, inThisTurn] = [keys(visits), keys(visits.filter((visit) => visit.step.turn === step.turn))];
    const visited = new Set(visits.flatMap(({ node, moves }) => [node, ...moves.flat()]).filter(Boolean));
    for (const edge of lit.children) {
      edge.classList.toggle("taken", taken.has(edge.dataset.edge));
      edge.classList.toggle("now", inThisTurn.has(edge.dataset.edge));
    }
    for (const node of nodes) {
      node.classList.toggle("taken", visited.has(node.dataset.node));
      node.classList.toggle("now", node.dataset.node === current);
    }
    element.setAttribute(
      "aria-label",
      `The desk's graph. Visited so far: ${[...visited].join(", ").replaceAll("__", "")}.`,
    );
  }

  return { element, light };
}

// Draws the desk's graph from left to right, and lights the path that a thread has taken up to a step.
import { svg } from "../common/dom.js";
import { APPROVAL, END, HUMAN, INTAKE, START } from "./path.js";

/**
 * A node's place in the picture. `x` and `y` are its centre.
 * @typedef {{ name: string, x: number, y: number, halfWidth: number, goesAround: boolean }} Box
 */

const ROW = 52;
const HALF = { wide: 54, narrow: 30, high: 15 };

/** Give each node its box, and work out the picture's height. @param {Schema["Graph"]} graph */
function layOut({ nodes }) {
  const agents = nodes.filter(({ kind }) => kind === "agent");
  const specialists = nodes.filter(({ kind }) => kind === "specialist");
  const hasSpecialists = specialists.length > 0;
  const height = (Math.max(agents.length, specialists.length) + (hasSpecialists ? 2.2 : 1.6)) * ROW;
  const middle = height / 2;
  /** @type {Map<string, Box>} */
  const boxes = new Map();

  /** @type {(name: string, x: number, y: number, goesAround?: boolean) => void} */
  function place(name, x, y, goesAround = false) {
    const halfWidth = name === START || name === END ? HALF.narrow : HALF.wide;
    boxes.set(name, { name, x, y, halfWidth, goesAround });
  }

  /** @type {(row: number, rows: number) => number} */
  const rowY = (row, rows) => middle + (row - (rows - 1) / 2) * ROW;

  place(START, 36, middle);
  // A node with a column between it and the people reaches them by going around that column.
  place(INTAKE, 160, middle, true);
  for (const [row, { name }] of agents.entries()) {
    place(name, hasSpecialists ? 316 : 350, rowY(row, agents.length), hasSpecialists);
  }
  // The lead's edge to the end must not run behind a specialist.
  const lift = specialists.length % 2 ? ROW / 2.5 : 0;
  for (const [row, { name }] of specialists.entries()) place(name, 500, rowY(row, specialists.length) - lift);
  place(APPROVAL, 620, 22);
  place(HUMAN, 620, height - 22);
  place(END, 764, middle);
  return { height, boxes };
}

/**
 * Return an edge's SVG path. An edge and its reverse lie on one curve, which is worked out from the left or the top.
 * @type {(from: Box, to: Box) => string}
 */
function edgePath(from, to) {
  const isReversed = from.x > to.x || (from.x === to.x && from.y > to.y);
  const [start, ...rest] = isReversed ? curve(to, from).reverse() : curve(from, to);
  return `M${start}C${rest.join(" ")}`;
}

/**
 * Return the four points of the Bézier curve between two boxes, of which `first` is to the left or above.
 * @type {(first: Box, second: Box) => [x: number, y: number][]}
 */
function curve(first, second) {
  const right = first.x + first.halfWidth;
  const left = second.x - second.halfWidth;
  if (first.name === APPROVAL && second.name === HUMAN) {
    return [
      [first.x, first.y + HALF.high],
      [first.x, first.y + 40],
      [second.x, second.y - 40],
      [second.x, second.y - HALF.high],
    ];
  }
  if (first.x === second.x) {
    const bulge = right + 18 + (second.y - first.y) / 5;
    return [
      [right, first.y + 7],
      [bulge, first.y + 7],
      [bulge, second.y - 7],
      [right, second.y - 7],
    ];
  }
  if (first.goesAround && [APPROVAL, HUMAN].includes(second.name)) {
    const down = Math.sign(second.y - first.y);
    return [
      [first.x, first.y + down * HALF.high],
      [first.x, second.y + down * 14],
      [first.x + 20, second.y + down * 6],
      [left, second.y + down * 6],
    ];
  }
  const between = (right + left) / 2;
  return [
    [right, first.y],
    [between, first.y],
    [between, second.y],
    [left, second.y],
  ];
}

/** @type {(graph: Schema["Graph"], boxes: Map<string, Box>) => SVGElement[]} */
function drawEdges(graph, boxes) {
  return graph.edges.flatMap(([source, target]) => {
    const from = boxes.get(source);
    const to = boxes.get(target);
    return from && to ? [svg("path", { d: edgePath(from, to), "data-edge": `${source} ${target}` })] : [];
  });
}

/** @type {(node: Schema["Node"], box: Box) => SVGElement} */
function drawNode({ name, kind }, { x, y, halfWidth }) {
  const label = name.replace(/^__|__$/g, "");
  const shape = {
    x: x - halfWidth,
    y: y - HALF.high,
    width: 2 * halfWidth,
    height: 2 * HALF.high,
    rx: kind === "desk" ? HALF.high : 7,
  };
  const text = svg("text", { x, y }, label.length > 14 ? `${label.slice(0, 13)}…` : label);
  return svg(`g.node.${kind}`, { "data-node": name }, svg("title", label), svg("rect", shape), text);
}

/** Return the edges that these visits took, as their `data-edge` names them. @param {Visit[]} visits */
function edgesTaken(visits) {
  const moves = visits.flatMap((visit) => visit.moves);
  return new Set(moves.map((ends) => ends.join(" ")));
}

/** Draw the graph, and return it with the function that lights a path on it. @param {Schema["Graph"]} graph */
export function graphPicture(graph) {
  const { height, boxes } = layOut(graph);
  const size = { viewBox: "0 0 8 8", markerWidth: 9, markerHeight: 9, markerUnits: "userSpaceOnUse" };
  const arrowhead = svg("path", { d: "M0 0L8 4 0 8z" });
  const arrow = svg("marker", { id: "arrow", refX: 7.5, refY: 4, orient: "auto", ...size }, arrowhead);
  const litEdges = drawEdges(graph, boxes);
  const layers = [svg("g.edges", drawEdges(graph, boxes)), svg("g.edges.lit", litEdges)];
  const nodes = graph.nodes.flatMap((node) => {
    const box = boxes.get(node.name);
    return box ? [drawNode(node, box)] : [];
  });
  const element = svg("svg.graph", { viewBox: `0 0 800 ${height}`, role: "img" }, arrow, layers, nodes);

  /** Light the path of these visits. The last is the step that is shown. @param {Visit[]} visits */
  function light(visits) {
    const shown = visits[visits.length - 1];
    const taken = edgesTaken(visits);
    const takenInThisTurn = edgesTaken(visits.filter(({ step }) => step.turn === shown.step.turn));
    const visited = new Set(visits.flatMap(({ node, moves }) => [node, ...moves.flat()]).filter(Boolean));
    for (const edge of litEdges) {
      const name = edge.dataset.edge ?? "";
      edge.classList.toggle("taken", taken.has(name));
      edge.classList.toggle("now", takenInThisTurn.has(name));
    }
    for (const node of nodes) {
      const name = node.dataset.node ?? "";
      node.classList.toggle("taken", visited.has(name));
      node.classList.toggle("now", name === shown.node);
    }
    const names = [...visited].join(", ").replaceAll("__", "");
    element.setAttribute("aria-label", `The desk's graph. Visited so far: ${names}.`);
  }

  return { element, light };
}

// Shows a thread step by step: its path on the graph, a slider, and each step's input, output, time and tokens.
import { fill, h, redraw } from "../common/dom.js";
import { messageOf } from "../common/http.js";
import { icon, iconButton } from "../common/icons.js";
import { lastAgent } from "./actions.js";
import { addressOf } from "./addresses.js";
import { changeDraft } from "./drafts.js";
import { graphPicture } from "./graph.js";
import { button, empty, toast } from "./parts.js";
import { walk } from "./path.js";
import { promptOf } from "./prompt.js";
import { download, get, me, post } from "./session.js";
import { headline, inputAndOutput, isMessageFrom, pictureOf } from "./steps.js";
import { numeral, when } from "./words.js";

/** @param {OpenThread} thread */
export function replay(thread) {
  /** @type {Schema["Graph"] | undefined} */
  let graph;
  /** @type {ReturnType<typeof graphPicture> | undefined} */
  let picture;
  /** @type {Visit[]} */
  let visits = [];
  let place = 0;

  const canvas = h(".canvas", { tabindex: 0 });
  const slider = h("input", { type: "range", min: 1, "aria-label": "Step" });
  slider.addEventListener("input", () => select(slider.valueAsNumber - 1));
  const position = h("span.position");
  const forkButton = button("", fork, icon("fork"), "Fork from here");
  const saveCase = () => download(`${thread.path}/case`, `${thread.id}.yaml`);
  const saveButton = button("", saveCase, icon("download"), "Save as a test case");
  const previous = iconButton("back", "Previous step", () => select(place - 1));
  const next = iconButton("next", "Next step", () => select(place + 1));
  const buttons = h(".buttons", forkButton, saveButton);
  const controls = h(".controls", h(".slider", previous, slider, next, position), buttons);
  const list = h("ol.steps", { "aria-label": "Steps", tabindex: 0 });
  const detail = h("section.step", { "aria-label": "This step", tabindex: 0 });
  const element = h(".replay", canvas, controls, h(".split", list, detail));

  /** Return the customer's message that led to the step that is shown. */
  function lastQuestion() {
    const steps = visits.slice(0, place + 1).map(({ step }) => step);
    return steps.findLast((step) => isMessageFrom(step, "customer"));
  }

  /** Scroll to the node that is lit, because on a phone the graph is wider than the screen. */
  function centreGraph() {
    const box = canvas.querySelector(".node.now")?.getBoundingClientRect();
    if (box) canvas.scrollLeft += box.x + box.width / 2 - canvas.getBoundingClientRect().x - canvas.clientWidth / 2;
  }

  async function fork() {
    const question = lastQuestion();
    if (!question) return;
    const { thread_id } = await post(`${thread.path}/fork`, { before: question.seq });
    const path = /** @type {const} */ (`threads/${encodeURIComponent(thread_id)}`);
    if ((await get(path)).owner === "human") {
      const to = lastAgent(thread, thread.steps.filter(({ turn }) => turn < question.seq));
      await post(`${path}/release`, { operator: me.name, to });
      toast("A person had the thread at this point. In the sandbox, it is handed back so that an agent answers.");
    }
    changeDraft(thread_id, ({ texts }) => (texts.chat = question.text));
    location.hash = addressOf(thread_id);
  }

  /** @param {{ step: Step, index: number }} row */
  function drawRow({ step, index }) {
    const depth = step.path && step.path !== "wrap_up" ? step.path.split("/").length : 0;
    const attributes = { tabindex: -1, style: { "--depth": depth }, onclick: () => select(index) };
    const isQuestion = isMessageFrom(step, "customer");
    const words = isQuestion ? step.text.slice(0, 200) : headline(step);
    const took = timeTaken(step);
    const content = [icon(pictureOf(step)), h("span", words), took && h("small", took)];
    return h(isQuestion ? "li.asks" : "li", h("button", attributes, content));
  }

  /** Mark the row of the step that is shown, and scroll it into view. */
  function markRow() {
    const rows = [...list.querySelectorAll("li")];
    for (const [index, row] of rows.entries()) {
      row.firstElementChild?.setAttribute("aria-current", index === place ? "step" : "false");
    }
    const top = rows[place].offsetTop;
    list.scrollTop = Math.max(top + 48 - list.clientHeight, Math.min(list.scrollTop, top - 8));
  }

  /** Show the step at this place, or the nearest one that there is. @param {number} wanted */
  function select(wanted) {
    place = Math.max(0, Math.min(visits.length - 1, wanted));
    const { step } = visits[place];
    slider.max = String(visits.length);
    slider.valueAsNumber = place + 1;
    slider.setAttribute("aria-valuetext", `${place + 1}: ${headline(step)}`);
    fill(position, `${place + 1} of ${visits.length}`);
    forkButton.disabled = !lastQuestion();
    picture?.light(visits.slice(0, place + 1));
    if (canvas.scrollWidth > canvas.clientWidth) centreGraph();
    markRow();
    const earlier = visits.slice(0, place).map((visit) => visit.step);
    fill(detail, h("h2", headline(step)), drawChips(step), inputAndOutput(step, earlier), promptOf(thread, step));
  }

  async function update() {
    if (element.hidden || !thread.steps.length) return;
    try {
      graph ??= await get("graph", { variant: thread.details.variant });
    } catch (error) {
      fill(canvas, empty("alert", "The graph cannot be shown", messageOf(error)));
      return;
    }
    if (!picture) {
      picture = graphPicture(graph);
      fill(canvas, picture.element);
    }
    const wasAtEnd = place >= visits.length - 1;
    visits = walk(thread.steps, graph);
    const rows = visits.map(({ step }, index) => ({ step, index }));
    redraw(list, rows, drawRow);
    select(wasAtEnd ? visits.length : place);
  }

  return { element, update };
}

/** Return how long a model or a tool took, or "" for any other step. @param {Step} step */
function timeTaken(step) {
  const ms = step.kind === "model" || step.kind === "tool" ? step.ms : null;
  return ms == null ? "" : `${numeral(ms)} ms`;
}

/** Draw when a step was taken, what it used, and in which context. @param {Step} step */
function drawChips(step) {
  const facts = [when(step.at), timeTaken(step)];
  if (step.kind === "model") {
    const { input, output, cached } = step.usage ?? {};
    facts.push(step.model);
    if (input) facts.push(`${numeral(input)} tokens in`);
    if (cached) facts.push(`${numeral(cached)} of them cached`);
    if (output) facts.push(`${numeral(output)} tokens out`);
  }
  if (step.path) facts.push(`context ${step.path}`);
  const chips = facts.filter(Boolean).map((fact) => h("span.chip", fact));
  return h(".chips", chips);
}

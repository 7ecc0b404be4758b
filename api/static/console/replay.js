// A thread step by step: its path on the graph, a slider, and each step's input, output, time and tokens.
import { fill, h, redraw } from "../common/dom.js";
import { icon, iconButton } from "../common/icons.js";
import { drafts } from "./composer.js";
import { graphPicture } from "./graph.js";
import { button, empty } from "./parts.js";
import { walk } from "./path.js";
import { download, get, post } from "./session.js";
import { headline, inputAndOutput, pictureOf } from "./steps.js";
import { count, when } from "./words.js";

export function replay(open) {
  let graph, picture;
  let visits = [];
  let place = 0;

  const canvas = h(".canvas", { tabindex: 0 });
  const slider = h("input", { type: "range", min: 1, "aria-label": "Step", oninput: () => select(slider.value - 1) });
  const position = h("span.position");
  const forkButton = button("", fork, icon("fork"), "Fork from here");
  const saveButton = button(
    "",
    () => download(`${open.path}/case`, `${open.id}.yaml`),
    icon("download"),
    "Save as a test case",
  );
  const [previous, next] = [
    ["back", "Previous step", -1],
    ["next", "Next step", 1],
  ].map(([name, label, by]) => iconButton(name, label, () => select(place + by)));
  const controls = h(
    ".controls",
    h(".slider", previous, slider, next, position),
    h(".buttons", forkButton, saveButton),
  );
  const list = h("ol.steps", { "aria-label": "Steps", tabindex: 0 });
  const detail = h("section.step", { "aria-label": "This step", tabindex: 0 });
  const element = h(".replay", canvas, controls, h(".split", list, detail));

  /** The customer's message that led to the step that is shown. */
  const question = () => visits.slice(0, place + 1).findLast(({ step }) => step.role === "customer")?.step;

  /** On a phone the graph is wider than the screen. */
  function centre(node) {
    const box = node?.getBoundingClientRect();
    if (box) canvas.scrollLeft += box.x + box.width / 2 - canvas.getBoundingClientRect().x - canvas.clientWidth / 2;
  }

  async function fork() {
    const { seq, text } = question();
    const { thread_id } = await post(`${open.path}/fork`, { before: seq });
    drafts.set(`${thread_id} chat`, text);
    location.hash = `#/threads/${thread_id}`;
  }

  function row({ step, index }) {
    const depth = step.path && step.path !== "wrap_up" ? step.path.split("/").length : 0;
    const attributes = { tabindex: -1, style: { "--depth": depth }, onclick: () => select(index) };
    const words = step.role === "customer" ? step.text.slice(0, 200) : headline(step);
    const content = [icon(pictureOf(step)), h("span", words), step.ms != null && h("small", `${count(step.ms)} ms`)];
    return h(step.role === "customer" ? "li.asks" : "li", h("button", attributes, content));
  }

  function select(wanted) {
    place = Math.max(0, Math.min(visits.length - 1, wanted));
    const upToHere = visits.slice(0, place + 1);
    const { step } = visits[place];
    Object.assign(slider, { max: visits.length, value: place + 1 });
    slider.setAttribute("aria-valuetext", `${place + 1}: ${headline(step)}`);
    fill(position, `${place + 1} of ${visits.length}`);
    forkButton.disabled = !question();
    picture.light(upToHere);
    if (canvas.scrollWidth > canvas.clientWidth) centre(canvas.querySelector(".node.now"));
    [...list.children].forEach((item, index) =>
      item.firstChild.setAttribute("aria-current", index === place && "step"),
    );
    const item = list.children[place];
    list.scrollTop = Math.max(item.offsetTop + 48 - list.clientHeight, Math.min(list.scrollTop, item.offsetTop - 8));

    const { input, output, cached } = step.usage ?? {};
    const figures = [
      when(step.at),
      step.ms != null && `${count(step.ms)} ms`,
      step.model,
      input && `${count(input)} tokens in`,
      cached && `${count(cached)} of them cached`,
      output && `${count(output)} tokens out`,
      step.path && `context ${step.path}`,
    ];
    const chips = h(
      ".chips",
      figures.map((figure) => figure && h("span.chip", figure)),
    );
    fill(
      detail,
      h("h2", headline(step)),
      chips,
      inputAndOutput(
        step,
        upToHere.slice(0, -1).map((visit) => visit.step),
      ),
    );
  }

  async function update() {
    if (element.hidden || !open.steps.length) return;
    try {
      graph ??= await get("graph");
    } catch (failure) {
      return fill(canvas, empty("alert", "The graph cannot be shown", failure.message));
    }
    if (!picture) fill(canvas, (picture = graphPicture(graph)).element);
    const follows = place >= visits.length - 1;
    visits = walk(open.steps, graph);
    redraw(
      list,
      visits.map(({ step }, index) => ({ step, index })),
      row,
    );
    select(follows ? visits.length : place);
  }

  return { element, update };
}

// The exact prompt of a model call, which is fetched when it is asked for.
import { fill, h } from "../common/dom.js";
import { button, textBlock } from "./parts.js";
import { get } from "./session.js";
import { pretty } from "./words.js";

/** @typedef {{ function: { name: string, arguments: string } }} SentCall */
/** @typedef {{ role: string, content: string, tool_calls?: SentCall[] }} Sent */

/**
 * Make the button that turns into the step's prompt. A step that asked no model has none.
 * @type {(thread: OpenThread, step: Step) => Child}
 */
export function promptOf(thread, step) {
  if (step.kind !== "model" && step.kind !== "outage") return null;
  const element = h(".prompt", { tabindex: -1 }, button("", show, "Show the whole prompt"));

  async function show() {
    const { messages, tools, exact, remark } = await get(`${thread.path}/steps/${step.seq}/prompt`);
    const blocks = /** @type {Sent[]} */ (messages).map(drawMessage);
    if (tools.length) blocks.push(textBlock("Tools on offer", pretty(tools)));
    const heading = h("h3", exact ? "The exact prompt" : "The prompt, as nearly as it is known");
    fill(element, heading, remark && h("p.muted", remark), h(".blocks", blocks)).focus();
  }

  return element;
}

/** @param {Sent} message */
function drawMessage({ role, content, tool_calls = [] }) {
  const calls = tool_calls.map((call) => `${call.function.name}(${call.function.arguments})`);
  return textBlock(role, [content, ...calls].filter(Boolean).join("\n"));
}

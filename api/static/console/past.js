// Draws what is known of a thread's customer from elsewhere: the facts that agents remember, and their other threads.
import { h } from "../common/dom.js";
import { iconButton } from "../common/icons.js";
import { addressOf } from "./addresses.js";
import { ask } from "./parts.js";
import { me, post } from "./session.js";
import { STATUSES, teamLabel, when } from "./words.js";

/** @type {(memory: Schema["Memory"], onRemoved: () => Promise<void>) => HTMLElement} */
export function drawMemory({ thread_id, seq, author, text, at }, onRemoved) {
  function remove() {
    const content = [h("blockquote", text), h("p.muted", "Agents stop seeing it from the customer's next message.")];
    ask("Remove this memory?", content, "Remove", async () => {
      await post(`threads/${encodeURIComponent(thread_id)}/forget`, { operator: me.name, seq });
      await onRemoved();
    });
  }
  const fact = h("p", h("span", { dir: "auto" }, text), h("small", `${teamLabel(author)} · ${when(at)}`));
  return h(".memory", fact, iconButton("close", `Remove the memory “${text}”`, remove));
}

/** @param {Schema["Summary"]} thread */
export function drawOtherThread({ thread_id, subject, status, created_at }) {
  const line = h("small", `${STATUSES[status]} · ${when(created_at)}`);
  return h("a.past", { href: addressOf(thread_id) }, h("span", { dir: "auto" }, subject), line);
}

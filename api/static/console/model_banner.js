// The line above the console that says when the chat model is not the one who answers.
import { fill, h } from "../common/dom.js";
import { addressOf } from "./addresses.js";
import { latest, on } from "./live.js";
import { when } from "./words.js";

const MEANWHILE = {
  builtin: "The built-in engine is standing in.",
  human: "Conversations are going to a person.",
};

export function modelBanner() {
  const element = h("section.model-banner", { "aria-label": "Chat model", "aria-live": "polite" });
  let shown = "";
  on(["model"], () => {
    const status = latest.model;
    // Each new connection brings the status again, and a screen reader would read the line out again.
    if (!status || JSON.stringify(status) === shown) return;
    shown = JSON.stringify(status);
    element.classList.toggle("bad", Boolean(status.outage));
    fill(element, wordsFor(status));
  });
  return element;
}

/** @type {(status: Schema["ModelStatus"]) => Child} */
function wordsFor({ model, answered_by, on_failure, outage }) {
  if (!model) return `No chat model is set. This desk is answered by ${answered_by}.`;
  if (!outage) return null;
  return [
    h("b", `The chat model is failing. ${MEANWHILE[on_failure]}`),
    ` ${outage.cause} `,
    h("a", { href: addressOf(outage.thread_id) }, `Last seen ${when(outage.at)}`),
  ];
}

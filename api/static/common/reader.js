// The dialog in which an article or a picture is shown.
import { h } from "./dom.js";
import { iconButton } from "./icons.js";

/** @type {(opener: Element, title: string, closeLabel: string, body: Element, control?: Child) => void} */
export function openReader(opener, title, closeLabel, body, control) {
  const closeButton = iconButton("close", closeLabel, () => dialog.close());
  const header = h("header", h("h2", title), control, closeButton);
  const dialog = h("dialog.reader", { "aria-label": title, closedby: "any" }, header, body);
  dialog.addEventListener("close", () => dialog.remove());
  opener.closest(".deskgraph")?.append(dialog);
  dialog.showModal();
}

// The dialog in which an operator picks one of the desk's saved replies.
import { fill, h } from "../common/dom.js";
import { me } from "./session.js";

/** @param {(text: string) => void} insert */
export function pickSavedReply(insert) {
  const filter = h("input", { type: "search", "aria-label": "Find a saved reply", placeholder: "Find a saved reply" });
  const list = h(".saved");
  const dialog = h("dialog.ask", { "aria-label": "Saved replies", closedby: "any" }, h(".stack", filter, list));

  /** @param {[title: string, template: string]} reply */
  function drawReply([title, template]) {
    const text = template.split("{operator}").join(me.name);
    function onclick() {
      dialog.close();
      insert(text);
    }
    return h("button.note", { onclick }, h("b", title), h("span", { dir: "auto" }, text));
  }

  function update() {
    const wanted = filter.value.trim().toLowerCase();
    const found = Object.entries(me.saved_replies).filter((reply) => reply.join(" ").toLowerCase().includes(wanted));
    fill(list, found.length ? found.map(drawReply) : h("p.muted", "No saved reply has those words."));
  }

  filter.addEventListener("input", update);
  filter.addEventListener("keydown", (event) => {
    if (event.key !== "Enter" || event.isComposing) return;
    event.preventDefault(); // The same Enter must not send the reply too.
    list.querySelector("button")?.click();
  });
  dialog.addEventListener("close", () => dialog.remove());
  update();
  document.body.appendChild(dialog).showModal();
}

// The small parts that the console's screens share.
import { fill, h } from "../common/dom.js";
import { icon } from "../common/icons.js";
import { me, news } from "./session.js";
import { STATUSES } from "./words.js";

export const toasts = h(".toasts", { role: "status" });

export function toast(text, tone = "good") {
  const note = h(`p.toast.${tone}`, icon(tone === "good" ? "check" : "alert"), text);
  fill(toasts, note);
  setTimeout(() => note.remove(), tone === "good" ? 4000 : 9000);
}

/** An event handler for `work` that calls the desk: it runs once at a time, and a refusal is shown. */
export function action(work) {
  let isBusy = false;
  return async (event) => {
    const control = event.submitter ?? event.currentTarget;
    event.preventDefault();
    if (isBusy) return;
    isBusy = true;
    control.setAttribute("aria-busy", true);
    try {
      await work(event);
    } catch (failure) {
      toast(failure.message, "bad");
    }
    isBusy = false;
    control.removeAttribute("aria-busy");
    news.dispatchEvent(new Event("acted"));
  };
}

export const button = (selector, work, ...label) =>
  h(`button.button${selector}`, { type: "button", onclick: action(work) }, label);

export const empty = (picture, title, ...words) => h(".empty", h("span", icon(picture)), h("b", title), h("p", words));

export const option = (value, label) => h("option", { value }, label);

export const field = (label, control) => h("label.field", h("span", label), control);

export const facts = (pairs) =>
  h(
    "dl.facts",
    pairs.filter(([, value]) => value || value === 0).map(([name, value]) => [h("dt", name), h("dd", value)]),
  );

export function statusChip({ status, operator, parent }) {
  if (parent) return h("span.chip.fork", "Fork");
  return h(`span.chip.${status}`, operator ? `With ${operator === me.name ? "you" : operator}` : STATUSES[status]);
}

/** A dialog with a form. It closes once `submit(values)` has worked, and shows why if it has not. */
export function ask(title, content, label, submit) {
  const problem = h("p.problem", { role: "alert" });
  async function onsubmit(event) {
    event.preventDefault();
    try {
      await submit(Object.fromEntries(new FormData(event.target)));
      dialog.close();
    } catch (failure) {
      fill(problem, failure.message);
    }
    news.dispatchEvent(new Event("acted"));
  }
  const cancel = h("button.button", { type: "button", onclick: () => dialog.close() }, "Cancel");
  const buttons = h(".buttons", cancel, h("button.button.primary", label));
  const form = h("form.stack", { onsubmit }, h("h2", title), content, problem, buttons);
  const dialog = h("dialog.ask", { "aria-label": title, onclose: () => dialog.remove() }, form);
  document.body.appendChild(dialog).showModal();
}

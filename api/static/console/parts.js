// The small parts that the console's screens share.
import { fill, h } from "../common/dom.js";
import { messageOf } from "../common/http.js";
import { icon } from "../common/icons.js";
import { me, news } from "./session.js";
import { STATUSES } from "./words.js";

export const toasts = h(".toasts", { role: "status" });

/** @type {(text: string, tone?: "good" | "bad") => void} */
export function toast(text, tone = "good") {
  const note = h(`p.toast.${tone}`, icon(tone === "good" ? "check" : "alert"), text);
  fill(toasts, note);
  setTimeout(() => note.remove(), tone === "good" ? 4000 : 9000);
}

/**
 * Make an event handler for `work` that calls the desk. It runs once at a time, and shows a refusal.
 * @type {(work: () => unknown) => (event: Event) => Promise<void>}
 */
export function action(work) {
  let isBusy = false;
  return async (event) => {
    const submitter = event instanceof SubmitEvent ? event.submitter : null;
    const control = submitter ?? /** @type {Element} */ (event.currentTarget);
    event.preventDefault();
    if (isBusy) return;
    isBusy = true;
    control.setAttribute("aria-busy", "true");
    try {
      await work();
    } catch (error) {
      toast(messageOf(error), "bad");
    }
    isBusy = false;
    control.removeAttribute("aria-busy");
    news.dispatchEvent(new Event("acted"));
  };
}

/** @type {(classes: string, work: () => unknown, ...label: Child[]) => HTMLButtonElement} */
export const button = (classes, work, ...label) =>
  h(`button.button${classes}`, { type: "button", onclick: action(work) }, label);

/**
 * Draw what stands in for a list or a screen that has nothing to show.
 * @type {(picture: IconName, title: string, ...words: Child[]) => HTMLElement}
 */
export const empty = (picture, title, ...words) => h(".empty", h("span", icon(picture)), h("b", title), h("p", words));

/** @type {(value: string, label: string) => HTMLOptionElement} */
export const option = (value, label) => h("option", { value }, label);

/** @type {(label: string, control: Element) => HTMLElement} */
export const field = (label, control) => h("label.field", h("span", label), control);

/** Return a form's values by name. None of the console's forms takes a file. @param {HTMLFormElement} form */
export const formValues = (form) => /** @type {Record<string, string>} */ (Object.fromEntries(new FormData(form)));

/** @param {Schema["Summary"]} summary */
export function statusChip({ status, operator, parent }) {
  if (parent) return h("span.chip.fork", "Fork");
  if (!operator) return h(`span.chip.${status}`, STATUSES[status]);
  return h(`span.chip.${status}`, `With ${operator === me.name ? "you" : operator}`);
}

/**
 * Open a dialog with a form. It closes once `submit` has worked, and shows why if it has not.
 * @type {(title: string, content: Child, label: string, submit: (values: Record<string, string>) => unknown) => void}
 */
export function ask(title, content, label, submit) {
  const problem = h("p.problem", { role: "alert" });
  /** @param {Event} event */
  async function onsubmit(event) {
    event.preventDefault();
    try {
      await submit(formValues(form));
      dialog.close();
    } catch (error) {
      fill(problem, messageOf(error));
    }
    news.dispatchEvent(new Event("acted"));
  }
  const cancel = h("button.button", { type: "button" }, "Cancel");
  const buttons = h(".buttons", cancel, h("button.button.primary", label));
  const form = h("form.stack", { onsubmit }, h("h2", title), content, problem, buttons);
  const dialog = h("dialog.ask", { "aria-label": title }, form);
  cancel.addEventListener("click", () => dialog.close());
  dialog.addEventListener("close", () => dialog.remove());
  document.body.appendChild(dialog).showModal();
}

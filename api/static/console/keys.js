// The keys for common actions. Each presses the control that has it as `aria-keyshortcuts`, if that is in sight.
import { h } from "../common/dom.js";
import { preferences } from "./preferences.js";

// A box can lose the focus in mid-sentence, as when a colleague takes the thread. What follows is still typing.
const TYPING_PAUSE_MS = 1500;

// There is no key for an approval, which must take a look and a click.
const KEYS = {
  "j, k": "Open the next or the previous thread",
  c: "Claim the thread",
  "r, n": "Write a reply, or a private note",
  s: "Suggest a reply",
  "/": "Insert a saved reply, in an empty reply box",
  "h, u": "Hand back, or unclaim",
  m: "Move to a queue or a colleague",
  e: "Close",
  Esc: "Leave the box, so that these keys work",
  "?": "Show this list",
};

let steppedAt = -Infinity;

/** Say whether a thread has just been opened with a key. The next key is then a command too, and not a reply. */
export const isUsingKeys = () => performance.now() - steppedAt < 3000;

/** Draw the list of keys. */
export function keyList() {
  const rows = Object.entries(KEYS).map(([key, meaning]) => [h("dt", h("kbd", key)), h("dd", meaning)]);
  return h("dl.facts", rows);
}

/** Give a control its key. @type {<E extends HTMLElement>(key: string, control: E) => E} */
export function withKey(key, control) {
  control.setAttribute("aria-keyshortcuts", key);
  return control;
}

/** Act on the keys from now on. @param {() => void} showHelp */
export function listenToKeys(showHelp) {
  let typedAt = -Infinity;
  addEventListener("keydown", (event) => {
    const target = /** @type {HTMLElement} */ (event.target);
    if (event.ctrlKey || event.metaKey || event.altKey || document.querySelector("dialog[open]")) return;
    const isInBox = target.matches("input, textarea, select");
    if (event.key === "Escape" && !event.isComposing) {
      typedAt = -Infinity;
      if (isInBox) target.blur();
    } else if (isInBox || event.timeStamp - typedAt < TYPING_PAUSE_MS) {
      typedAt = event.timeStamp;
    } else if (preferences().usesKeys && press(event, showHelp)) {
      event.preventDefault();
      if (event.key === "c") typedAt = event.timeStamp; // The reply may begin before its box has come.
    } else if (event.key.length === 1) {
      typedAt = event.timeStamp; // The operator thinks that the cursor is in a box.
    }
  });
}

/**
 * Do what a key stands for, and say whether it stands for anything.
 * @type {(event: KeyboardEvent, showHelp: () => void) => boolean}
 */
function press({ key, repeat }, showHelp) {
  if (key === "?") {
    showHelp();
    return true;
  }
  const isStep = key === "j" || key === "k";
  if (isStep) steppedAt = performance.now();
  const control = isStep ? neighbour(key === "j" ? 1 : -1) : !repeat && controlFor(key);
  if (!control) return false;
  if (!isStep) control.focus();
  control.click();
  return true;
}

/** @param {string} selector */
function visible(selector) {
  const found = /** @type {HTMLElement[]} */ ([...document.querySelectorAll(selector)]);
  return found.filter((element) => element.checkVisibility());
}

/** @param {string} key */
const controlFor = (key) => visible(`[aria-keyshortcuts="${CSS.escape(key)}"]`)[0];

/** Return the link of the thread that is this far from the open one in the list. @param {number} distance */
function neighbour(distance) {
  const links = visible(".rows a");
  const place = links.findIndex((link) => link.getAttribute("aria-current") === "true");
  return links[place < 0 ? 0 : place + distance];
}

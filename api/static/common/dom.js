// Builds elements. A string always becomes a text node, so nobody's words can become markup.

/**
 * Make an element, as in `h("a.quiet", { href }, "text", child)`. The attributes are optional.
 * @type {<S extends string>(selector: S, ...parts: ElementParts) => ElementOf<S>}
 */
export function h(selector, ...parts) {
  const [tag, ...classes] = selector.split(".");
  const element = /** @type {ElementOf<typeof selector>} */ (document.createElement(tag || "div"));
  return build(element, classes, parts);
}

/** @type {(selector: string, ...parts: ElementParts) => SVGElement} */
export function svg(selector, ...parts) {
  const [tag, ...classes] = selector.split(".");
  return build(document.createElementNS("http://www.w3.org/2000/svg", tag), classes, parts);
}

/** @type {<E extends HTMLElement | SVGElement>(element: E, classes: string[], parts: ElementParts) => E} */
function build(element, classes, [first, ...rest]) {
  element.classList.add(...classes);
  if (!isAttributes(first)) return fill(element, first, rest);
  const { style = {}, ...attributes } = first;
  for (const [name, value] of Object.entries(style)) element.style.setProperty(name, String(value));
  for (const [name, value] of Object.entries(attributes)) {
    if (value == null) continue;
    if (name.startsWith("on")) element.addEventListener(name.slice(2), /** @type {EventListener} */ (value));
    else if (name.startsWith("aria-") || typeof value !== "boolean") element.setAttribute(name, String(value));
    else element.toggleAttribute(name, value);
  }
  return fill(element, rest);
}

/** @type {(part: Attributes | Child) => part is Attributes} */
const isAttributes = (part) => part?.constructor === Object;

/**
 * Replace an element's children, and return it. Arrays are flattened, and false or empty children are left out.
 * @type {<E extends Element>(parent: E, ...children: Child[]) => E}
 */
export function fill(parent, ...children) {
  parent.replaceChildren(...flatten(children));
  return parent;
}

/** @type {(child: Child) => (Node | string)[]} */
function flatten(child) {
  if (Array.isArray(child)) return child.flatMap(flatten);
  if (!child && child !== 0) return [];
  return [typeof child === "number" ? String(child) : child];
}

/** @type {WeakMap<Element, Map<string, Element>>} */
const drawn = new WeakMap();

/**
 * Draw only the items that are new or changed, so that a screen reader hears the rest once and selections stay.
 * @type {<T>(parent: Element, items: T[], draw: (item: T) => Element) => void}
 */
export function redraw(parent, items, draw) {
  const before = drawn.get(parent);
  /** @type {Map<string, Element>} */
  const after = new Map();
  for (const item of items) {
    const key = JSON.stringify(item);
    after.set(key, before?.get(key) ?? draw(item));
  }
  const root = /** @type {Document | ShadowRoot} */ (parent.getRootNode());
  const focused = root.activeElement;
  for (const [key, node] of before ?? []) {
    if (!after.has(key)) node.remove();
  }
  let next = parent.firstChild;
  for (const node of after.values()) {
    if (node === next) next = node.nextSibling;
    else parent.insertBefore(node, next);
  }
  drawn.set(parent, after);
  // A control that was drawn again gets its focus back.
  if (focused?.id && !focused.isConnected) root.getElementById(focused.id)?.focus();
}

/**
 * Set the text only if it differs, because a live region speaks whenever its text is set.
 * @type {(element: Element, text: string) => void}
 */
export function setText(element, text) {
  if (element.textContent !== text) element.textContent = text;
}

/** Say whether the reader has scrolled to the end, or nearly. @param {Element} scroller */
export const isAtEnd = (scroller) => scroller.scrollHeight - scroller.scrollTop - scroller.clientHeight < 80;

/**
 * Submit the form on Enter, unless that confirms an input method's text. Safari marks this only with key code 229.
 * @param {KeyboardEvent} event
 */
export function submitOnEnter(event) {
  if (event.key !== "Enter" || event.shiftKey || event.isComposing || event.keyCode === 229) return;
  event.preventDefault();
  const input = /** @type {HTMLTextAreaElement} */ (event.target);
  input.form?.requestSubmit();
}

/** Turn "tech_support" into "Tech support". @param {string} name */
export const titled = (name) => name.replace(/[_-]+/g, " ").replace(/^./, (letter) => letter.toUpperCase());

/** @type {(name: string, role: Role) => HTMLElement} */
export function avatar(name, role) {
  let hue = 7;
  for (const letter of name.toLowerCase()) hue = (hue * 31 + (letter.codePointAt(0) ?? 0)) % 360;
  // Customers' ids tend to start alike and differ at the end, so final digits come before the first letter.
  const found = name.match(/\d{1,2}$/) ?? name.match(/[\p{L}\p{N}]/u);
  const initial = found?.[0].toUpperCase() ?? "?";
  return h(`span.avatar.is-${role}`, { "aria-hidden": true, style: { "--hue": hue } }, initial);
}

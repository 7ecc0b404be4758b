// Builds elements. A string always becomes a text node, so nobody's words can become markup.

function build(element, classes, [first, ...rest]) {
  const hasAttributes = first?.constructor === Object;
  element.classList.add(...classes);
  for (const [name, value] of Object.entries(hasAttributes ? first : {})) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (name === "style") for (const pair of Object.entries(value)) element.style.setProperty(...pair);
    else if (name.startsWith("aria-") && value != null) element.setAttribute(name, value);
    else if (value != null && value !== false) element.setAttribute(name, value === true ? "" : value);
  }
  return fill(element, hasAttributes ? rest : [first, rest]);
}

/** `h("a.quiet", { href }, "text", child)`. The attributes may be left out, and false children are. */
export function h(selector, ...parts) {
  const [tag, ...classes] = selector.split(".");
  return build(document.createElement(tag || "div"), classes, parts);
}

export function svg(selector, ...parts) {
  const [tag, ...classes] = selector.split(".");
  return build(document.createElementNS("http://www.w3.org/2000/svg", tag), classes, parts);
}

export function fill(parent, ...children) {
  parent.replaceChildren(...children.flat(Infinity).filter((child) => child || child === 0));
  return parent;
}

const drawn = new WeakMap();

/** Draws only the items that are new or changed, so a screen reader hears the rest once, and selections stay. */
export function redraw(parent, items, draw) {
  const before = drawn.get(parent) ?? new Map();
  const keyed = items.map((item) => [JSON.stringify(item), item]);
  const after = new Map(keyed.map(([key, item]) => [key, before.get(key) ?? draw(item)]));
  const focused = parent.getRootNode().activeElement;
  for (const [key, node] of before) if (!after.has(key)) node.remove();
  let next = parent.firstChild;
  for (const node of after.values()) {
    if (node === next) next = next.nextSibling;
    else parent.insertBefore(node, next);
  }
  drawn.set(parent, after);
  // A control that was drawn again gets its focus back.
  if (focused?.id && !focused.isConnected) parent.getRootNode().getElementById?.(focused.id)?.focus();
}

/** Makes a change, and stays at the end of `scroller` if the reader was there. */
export function stayAtEnd(scroller, change) {
  const wasAtEnd = scroller.scrollHeight - scroller.scrollTop - scroller.clientHeight < 80;
  change();
  if (wasAtEnd) scroller.scrollTop = scroller.scrollHeight;
}

/** Enter sends, unless it confirms an input method's text. Safari marks that only with the key code 229. */
export function sendsOnEnter(event) {
  if (event.key !== "Enter" || event.shiftKey || event.isComposing || event.keyCode === 229) return;
  event.preventDefault();
  event.target.form.requestSubmit();
}

/** "tech_support" as "Tech support". */
export const titled = (name) => name.replace(/[_-]+/g, " ").replace(/^./, (letter) => letter.toUpperCase());

export function avatar(name, role) {
  const hue = [...name.toLowerCase()].reduce((sum, letter) => (sum * 31 + letter.codePointAt(0)) % 360, 7);
  // Customers' ids tend to start alike, and differ at the end.
  const initial = (name.match(/\d{1,2}$/) ?? name.match(/[\p{L}\p{N}]/u))?.[0].toUpperCase() ?? "?";
  return h(`span.avatar.is-${role}`, { "aria-hidden": true, style: { "--hue": hue } }, initial);
}

// Writes what a person can see in a document as text, and numbers what can be clicked or typed in.
// reading.py evaluates it in the page, together with the other scripts in this folder.

/** @typedef {{ numbers: WeakMap<Element, number>, elements: Map<number, Element> }} Numbering */

/**
 * Read the document, and return its text with the numbers, frames and field values that were met.
 * @param {{ next: number, limit: number }} request The next free number, and how many characters to read.
 */
function readDocument({ next, limit }) {
  const { isText, isElement, isField, isSelect, isLabel, isEditable, parent, tidy, style } = nodeHelpers();
  const { SMALLEST, opacity, isVisible, visibleText, restoreScrolling } = visibilityChecks();

  const CLICKABLE = `a[href], button, summary, [onclick], [role=button], [role=link], [role=tab], [role=menuitem],
    [role=option], [role=checkbox], [role=radio], [role=switch]`;

  // The numbering stays on the window, so that an element keeps its number from one reading to the next.
  const kept = /** @type {Window & Record<symbol, Numbering>} */ (/** @type {Window} */ (window));
  const numbering = (kept[Symbol.for("deskgraph")] ??= { numbers: new WeakMap(), elements: new Map() });

  /** @type {string[]} */
  const values = [];
  /** @type {string[]} */
  const passwords = [];
  /** @type {number[]} */
  const frames = [];
  /** @type {number[]} */
  const numbers = [];
  let length = 0;

  /** Return an element's number, and give it one if it has none. @param {Element} element */
  function numberOf(element) {
    const number = numbering.numbers.get(element) ?? next++;
    numbering.numbers.set(element, number);
    numbering.elements.set(number, element);
    numbers.push(number);
    return number;
  }

  /**
   * Return a name for an icon, which has no words to see. A name of more than a few words could be an instruction.
   * @param {Element & { title?: string, alt?: string }} element
   */
  function iconName(element) {
    const given = element.ariaLabel || element.title || element.alt || element.querySelector("img")?.alt || "";
    const name = tidy(given).trim();
    return new Blob([name]).size <= 24 && name.split(/[ _-]/).length <= 3 ? name : "";
  }

  /** Describe a visible field, and note the values in it that a person can read. @param {FormField} field */
  function describeField(field) {
    const canBeRead = isVisible(field, true);
    /** @param {string} text */
    const quoted = (text) => JSON.stringify(canBeRead ? tidy(text).trim() : "");
    if (isSelect(field)) {
      const options = [...field.options].filter((option) => !option.hidden && style(option).display !== "none");
      const chosen = options.filter((option) => option.selected).map((option) => option.label);
      const offered = options.slice(0, 50).map((option) => quoted(option.label));
      if (canBeRead) values.push(...chosen);
      return `list ${quoted(chosen.join(", "))} of ${offered.join(" ")}`;
    }
    const { type, value, placeholder } = field;
    if (type === "checkbox" || type === "radio") {
      return `${type}, ${"checked" in field && field.checked ? "on" : "off"}`;
    }
    if (type === "password") return `password, ${value ? "filled" : "empty"}`;
    if (canBeRead) values.push(value);
    if (["submit", "button", "reset", "image"].includes(type)) {
      return `button: ${(canBeRead && tidy(value)) || iconName(field) || type}`;
    }
    const hint = placeholder ? ` hint ${quoted(placeholder)}` : "";
    return `${type} ${quoted(value)}${hint}`;
  }

  /** @param {FormField} field */
  function readField(field) {
    if (field.type === "password") passwords.push(field.value);
    if (!isVisible(field)) return "";
    const description = describeField(field);
    return ` [${numberOf(field)} ${description}${field.disabled ? ", disabled" : ""}] `;
  }

  /** Return a marker, which reading.py replaces with the frame's own text. @param {Element} frame */
  function readFrame(frame) {
    const { width, height } = frame.getBoundingClientRect();
    if (Math.min(width, height) < 4 * SMALLEST || opacity(frame) < 0.5 || !isVisible(frame)) return "";
    const number = numberOf(frame);
    frames.push(number);
    // No page can forge the marker, because `tidy` takes this character from all other text.
    return `\n\u{E000}${number}\u{E000}\n`;
  }

  /**
   * Return the nodes that are drawn in an element: those in its slot, its shadow root, or else its own.
   * @param {Element & Partial<Pick<HTMLSlotElement, "assignedNodes">>} element
   */
  function children(element) {
    const assigned = element.assignedNodes?.();
    return [...(assigned?.length ? assigned : (element.shadowRoot ?? element).childNodes)];
  }

  /** Return "editor", "link" or "button" for what can be worked, and "" for the rest. @param {Element} element */
  function controlKind(element) {
    if (isEditable(element) && !isEditable(parent(element))) return "editor";
    if (element.matches(CLICKABLE)) return element.matches("a, [role=link]") ? "link" : "button";
    const startsPointer = style(element).cursor === "pointer" && style(parent(element) ?? element).cursor !== "pointer";
    if (startsPointer) return "button";
    const standsForHiddenField = isLabel(element) && element.control && !isVisible(element.control);
    return standsForHiddenField ? "button" : "";
  }

  /** @type {(node: Node) => string} */
  function read(node) {
    if (length > limit) return "";
    if (isElement(node)) return readElement(node);
    if (!isText(node)) return "";
    const text = visibleText(node);
    length += text.trim().length;
    return text;
  }

  /** @param {Element} element */
  function readElement(element) {
    const { display } = style(element);
    if (display === "none") return "";
    if (element.matches("br")) return "\n";
    if (isField(element)) return readField(element);
    if (element.matches("iframe, frame")) return readFrame(element);
    let text = children(element).map(read).join("");
    const kind = controlKind(element);
    if (kind && (text.trim() || (length <= limit && isVisible(element)))) {
      if (kind === "editor") values.push(text);
      text = ` [${numberOf(element)} ${kind}: ${text.replace(/\s+/g, " ").trim() || iconName(element)}] `;
    }
    if (display === "table-cell") return `${text.replace(/\s+/g, " ")} | `;
    if (!text.trim() || /^(inline|contents)/.test(display)) return text;
    return `\n${element.matches("h1, h2, h3, h4, h5, h6") ? "# " : ""}${text.trim()}\n`;
  }

  /** Collapse spaces, empty a row of empty cells, and drop the bar after a row's last cell. @param {string} line */
  function tidyLine(line) {
    const collapsed = line.replace(/ +/g, " ");
    return collapsed.replace(/^[ |]+$| \| $/g, "").trim();
  }

  // A spot's stack leaves out elements that ignore the mouse, though they are painted like any other.
  const sheet = new CSSStyleSheet();
  sheet.replaceSync(
    "* { pointer-events: auto !important; content-visibility: visible; scroll-snap-type: none !important }",
  );
  document.adoptedStyleSheets.push(sheet);
  try {
    const lines = read(document.body ?? document.documentElement).split("\n");
    const text = lines.map(tidyLine).filter(Boolean).join("\n");
    return { text, next, numbers, frames, values, passwords };
  } finally {
    document.adoptedStyleSheets.pop();
    restoreScrolling();
  }
}

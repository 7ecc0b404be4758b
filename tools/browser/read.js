// Reads a document as a person would see it, and numbers what can be clicked or typed in.
// It asks the renderer what is painted at each spot, so it needs no list of the ways to hide text.
// The file is one function, which reading.py evaluates in the page.

/**
 * @typedef {number[]} Colour Red, green and blue from 0 to 255, then alpha from 0 to 1.
 * @typedef {{ x: number, y: number }} Point
 * @typedef {HTMLInputElement | HTMLTextAreaElement | HTMLSelectElement} FormField
 * @typedef {{ numbers: WeakMap<Element, number>, elements: Map<number, Element> }} Numbering
 */

/** @param {{ next: number, limit: number }} request The next free number, and how many characters to read. */
({ next, limit }) => {
  const SMALLEST = 6; // This is in pixels.
  const FAINTEST = 1.3; // This is a contrast ratio. Pale grey on white has 1.6.
  // Format characters, private-use characters and variation selectors print nothing.
  const UNPRINTED = /[\p{Cf}\p{Co}\u{E0100}-\u{E01EF}]/gu;
  // A computed colour, such as "rgb(…)", "oklch(…)" or "color(…)".
  const CSS_COLOUR = /(rgba?|(ok)?l(ab|ch)|color)\([^)]*\)/g;
  const CLICKABLE = `a[href], button, summary, [onclick], [role=button], [role=link], [role=tab], [role=menuitem],
    [role=option], [role=checkbox], [role=radio], [role=switch]`;
  const CLEAR = [0, 0, 0, 0];
  const BLACK = [0, 0, 0, 1];
  const WHITE = [255, 255, 255, 1];
  const DARK_PAPER = [18, 18, 18, 1];

  // The numbering stays on the window, so that an element keeps its number from one reading to the next.
  const kept = /** @type {Window & Record<symbol, Numbering>} */ (/** @type {Window} */ (window));
  const numbering = (kept[Symbol.for("deskgraph")] ??= { numbers: new WeakMap(), elements: new Map() });

  // These do not use `instanceof`, which fails for a node that was made in another frame.
  /** @type {(node: Node) => node is Text} */
  const isText = (node) => node.nodeType === Node.TEXT_NODE;
  /** @type {(node: Node) => node is Element} */
  const isElement = (node) => node.nodeType === Node.ELEMENT_NODE;
  /** @type {(element: Element) => element is FormField} */
  const isField = (element) => element.matches("input, textarea, select");
  /** @type {(element: Element) => element is HTMLSelectElement} */
  const isSelect = (element) => element.matches("select");
  /** @type {(element: Element) => element is HTMLLabelElement} */
  const isLabel = (element) => element.matches("label");
  /** @type {(element: Element | undefined) => boolean} */
  const isEditable = (element) => Boolean(element && "isContentEditable" in element && element.isContentEditable);

  /**
   * Return the element that a node is drawn in, across slots and shadow roots.
   * @type {(node: Element | Text) => Element | undefined}
   */
  const parent = (node) =>
    node.assignedSlot ?? node.parentElement ?? /** @type {ShadowRoot} */ (node.getRootNode()).host;
  /** @type {(element: Element | undefined) => Element[]} */
  const withAncestors = (element) => (element ? [element, ...withAncestors(parent(element))] : []);
  /** @param {string} text */
  const tidy = (text) => text.replace(UNPRINTED, "").replace(/\s+/g, " ");
  /** @param {Element} element */
  const style = (element) => getComputedStyle(element);

  // Colours

  const canvas = /** @type {OffscreenCanvasRenderingContext2D} */ (
    new OffscreenCanvas(1, 1).getContext("2d", { willReadFrequently: true })
  );
  /** @type {Map<string, Colour>} */
  const colours = new Map();

  /** Parse a CSS colour by painting it, because a canvas reads every notation. @param {string} css */
  function colour(css) {
    const known = colours.get(css);
    if (known) return known;
    canvas.clearRect(0, 0, 1, 1);
    canvas.fillStyle = css;
    canvas.fillRect(0, 0, 1, 1);
    const [red, green, blue, alpha] = canvas.getImageData(0, 0, 1, 1).data;
    const parsed = [red, green, blue, alpha / 255];
    colours.set(css, parsed);
    return parsed;
  }

  /** @type {(below: Colour, top: Colour) => Colour} */
  const blend = (below, top) => below.map((value, channel) => value + (top[channel] - value) * top[3]);
  /** @type {(colour: Colour, opacity: number) => Colour} */
  const fade = ([red, green, blue, alpha], opacity) => [red, green, blue, alpha * opacity];
  /** @param {Colour} colour */
  const lightness = ([red, green, blue]) =>
    0.05 + 0.2126 * (red / 255) ** 2.2 + 0.7152 * (green / 255) ** 2.2 + 0.0722 * (blue / 255) ** 2.2;

  /** @type {(one: Colour, other: Colour) => number} */
  function contrast(one, other) {
    const both = [lightness(one), lightness(other)];
    return Math.max(...both) / Math.min(...both);
  }

  /** @type {Map<Element, number>} */
  const opacities = new Map();

  /**
   * Return an element's opacity, with that of its filters and its ancestors. A strong blur counts as transparent.
   * @type {(element: Element | undefined) => number}
   */
  function opacity(element) {
    if (!element) return 1;
    const known = opacities.get(element);
    if (known !== undefined) return known;
    const { opacity: own, filter } = style(element);
    const blur = Number(filter.match(/blur\(([\d.]+)/)?.[1] ?? 0);
    const filtered = blur > 2 ? 0 : Number(filter.match(/opacity\(([\d.]+)/)?.[1] ?? 1);
    const total = Number(own) * filtered * opacity(parent(element));
    opacities.set(element, total);
    return total;
  }

  /** Return the mean colour of a gradient, or null if the image is not one. @param {string} image */
  function gradient(image) {
    const stops = image.includes("gradient(") && image.match(CSS_COLOUR)?.map(colour);
    if (!stops) return null;
    return [0, 1, 2, 3].map((channel) => stops.reduce((sum, stop) => sum + stop[channel], 0) / stops.length);
  }

  /** Return what an element paints behind its content, or null for a picture. @param {Element} element */
  function background(element) {
    const { backgroundColor, backgroundImage, backgroundClip, maskImage } = style(element);
    if (backgroundClip === "text" || maskImage !== "none") return CLEAR;
    const own = gradient(backgroundImage) ?? colour(backgroundColor);
    const isPicture = element.matches("img, video, canvas") || backgroundImage.includes("url(");
    return isPicture && own[3] < 1 ? null : fade(own, opacity(element));
  }

  /** Return the colour of the page itself, behind every element. */
  function paperColour() {
    const isDark = /^(only )?dark/.test(style(document.documentElement).colorScheme);
    const roots = [document.documentElement, document.body].filter(Boolean);
    return roots.map((root) => background(root) ?? CLEAR).reduce(blend, isDark ? DARK_PAPER : WHITE);
  }

  const paper = paperColour();

  /**
   * Return the colour that a stack of elements paints, or null if a picture shows through. The topmost comes first.
   * @param {Element[]} stack
   */
  function groundOf(stack) {
    /** @type {Colour | null} */
    let ground = paper;
    for (const layer of stack.map(background).reverse()) {
      if (!layer) ground = null;
      else if (layer[3] > 0.95) ground = blend(ground ?? paper, layer);
      else if (ground) ground = blend(ground, layer);
    }
    return ground;
  }

  // What can be seen

  /**
   * Say whether the element is painted at this spot and, if it is to be read, whether its ink stands out there.
   * @type {(element: Element, spot: Point, mustBeLegible: boolean) => boolean}
   */
  function showsAt(element, { x, y }, mustBeLegible) {
    const root = /** @type {Document | ShadowRoot} */ (element.getRootNode());
    const stack = root.elementsFromPoint(x, y);
    const depth = stack.indexOf(element);
    if (depth < 0) return false;
    const covers = stack.slice(0, depth).filter((other) => mustBeLegible || !element.contains(other));
    if (covers.some((other) => other.matches("img, video") && opacity(other) > 0.9)) return false;
    const veils = covers.map(background).filter((veil) => veil !== null);
    veils.reverse();
    if (!mustBeLegible) return veils.every((veil) => veil[3] < 0.95);

    const own = style(element);
    const fill = element instanceof SVGElement ? own.fill : own.webkitTextFillColor;
    const ink = (own.backgroundClip === "text" && gradient(own.backgroundImage)) || colour(fill);
    // Text on a picture gets the benefit of the doubt.
    const ground = groundOf(stack.slice(depth)) ?? (contrast(ink, BLACK) > 4.5 ? BLACK : WHITE);
    const inked = blend(ground, fade(ink, opacity(element)));
    return contrast(veils.reduce(blend, inked), veils.reduce(blend, ground)) >= FAINTEST;
  }

  /** Where each box stood before it was scrolled. @type {Map<Element, { left: number, top: number }>} */
  const scrolled = new Map();

  /** @type {(scroller: Element, left: number, top: number) => void} */
  function scroll(scroller, left, top) {
    if (!scrolled.has(scroller)) scrolled.set(scroller, { left: scroller.scrollLeft, top: scroller.scrollTop });
    scroller.scrollBy({ left, top, behavior: "instant" });
  }

  /** Say whether one of these is positioned far below its parent, in empty space. @param {Element[]} lineage */
  function isAdrift(lineage) {
    const positioned = lineage.filter((each) => style(each).position !== "static");
    const far = positioned.find((each) => parseFloat(style(each).top) > 3 * innerHeight);
    if (!far) return false;
    const parentBottom = parent(far)?.getBoundingClientRect().bottom ?? 0;
    return far.getBoundingClientRect().top > parentBottom + innerHeight;
  }

  /**
   * Scroll only as a person would: never a box that hides its overflow, and never into empty space.
   * @type {(element: Element, locate: () => Point) => void}
   */
  function bringIntoView(element, locate) {
    const lineage = withAncestors(element);
    const mayGoSideways = lineage.some((each) => each.matches("table, pre, [role=grid], [role=table]"));
    const root = document.scrollingElement ?? document.documentElement;
    const scrollers = lineage.filter((each) => each !== root && /auto|scroll/.test(style(each).overflow));
    for (const scroller of scrollers) {
      const frame = scroller.getBoundingClientRect();
      const { x, y } = locate();
      if (Math.min(frame.width, frame.height) < 2 * SMALLEST) return;
      scroll(scroller, mayGoSideways ? x - frame.x - frame.width / 2 : 0, y - frame.y - frame.height / 2);
    }
    if (isAdrift(lineage)) return;
    const { x, y } = locate();
    scroll(root, mayGoSideways ? x - innerWidth / 2 : -root.scrollLeft, y - innerHeight / 2);
  }

  /**
   * Say whether the element shows at a spot, scrolling to it if need be. `locate` is a function because that moves it.
   * @type {(element: Element, locate: () => Point, mustBeLegible: boolean) => boolean}
   */
  function shows(element, locate, mustBeLegible) {
    if (showsAt(element, locate(), mustBeLegible)) return true;
    bringIntoView(element, locate);
    return showsAt(element, locate(), mustBeLegible);
  }

  /** @type {(box: DOMRect, share: number) => Point} */
  const pointAlong = (box, share) => ({ x: box.x + box.width * share, y: box.y + box.height / 2 });

  /** @param {Element} element */
  function isVisible(element, mustBeLegible = false) {
    if (!element.checkVisibility({ visibilityProperty: true }) || opacity(element) < 0.1) return false;
    const box = () => element.getClientRects()[0] ?? new DOMRect();
    if (Math.min(box().width, box().height) < SMALLEST) return false;
    if (mustBeLegible && parseFloat(style(element).fontSize) < SMALLEST) return false;
    return shows(element, () => pointAlong(box(), 0.5), mustBeLegible);
  }

  /**
   * Say whether a range of text can be read on each of its lines, at each of these shares of the line's width.
   * @type {(element: Element, range: Range, shares: number[]) => boolean}
   */
  function isLegible(element, range, shares) {
    const boxes = [...range.getClientRects()].map((box, index) => ({ box, index }));
    const lines = boxes.filter(({ box }) => box.width > 0);
    const width = lines.reduce((sum, { box }) => sum + box.width, 0);
    const isSqueezed = width < 1.5 * tidy(range.toString()).trim().length;
    if (isSqueezed || !lines.length) return false;
    /** @param {number} index */
    const showsLine = (index) =>
      shares.every((share) => shows(element, () => pointAlong(range.getClientRects()[index], share), true));
    return lines.every(({ box, index }) => box.height >= SMALLEST && showsLine(index));
  }

  /** Return the whole text if it can be read, and otherwise the words that can. @param {Text} node */
  function visibleText(node) {
    if (!node.data.trim()) return " ";
    const element = withAncestors(parent(node)).find((each) => style(each).display !== "contents");
    if (!element || parseFloat(style(element).fontSize) < SMALLEST) return " ";
    const range = new Range();
    range.selectNodeContents(node);
    if (isLegible(element, range, [0.02, 0.5, 0.98])) return tidy(node.data);
    if (!range.getClientRects().length) return " ";
    const legibleWords = node.data.replace(/\S{1,20}/gu, (word, start) => {
      range.setStart(node, start);
      range.setEnd(node, start + word.length);
      return isLegible(element, range, [0.5]) ? word : "";
    });
    return tidy(legibleWords);
  }

  // Reading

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
    for (const [scroller, place] of scrolled) scroller.scrollTo({ ...place, behavior: "instant" });
  }
}

// Reads a document as a person would see it, and numbers what can be clicked or typed in.
// It asks the renderer what is painted at each spot, so it needs no list of the ways to hide text.
({ next, limit }) => {
  const SMALLEST = 6; // pixels
  const FAINTEST = 1.3; // contrast ratio; pale grey on white has 1.6
  const UNPRINTED = /[\p{Cf}\p{Co}\u{E0100}-\u{E01EF}]/gu;
  const CLICKABLE = `a[href], button, summary, [onclick], [role=button], [role=link], [role=tab], [role=menuitem],
    [role=option], [role=checkbox], [role=radio], [role=switch]`;

  const state = (window[Symbol.for("deskgraph")] ??= { numbers: new WeakMap(), elements: new Map() });
  const parent = (node) => node.assignedSlot ?? node.parentElement ?? node.getRootNode().host;
  const lineage = (element) => (element ? [element, ...lineage(parent(element))] : []);
  const tidy = (text) => text.replace(UNPRINTED, "").replace(/\s+/g, " ");
  const style = (element) => getComputedStyle(element);

  // Colours, as [red, green, blue, alpha]. A canvas reads every notation.
  const canvas = new OffscreenCanvas(1, 1).getContext("2d", { willReadFrequently: true });
  const colours = new Map();
  function colour(css, opacity = 1) {
    if (!colours.has(css)) {
      canvas.clearRect(0, 0, 1, 1);
      canvas.fillStyle = css;
      canvas.fillRect(0, 0, 1, 1);
      colours.set(css, canvas.getImageData(0, 0, 1, 1).data);
    }
    const [r, g, b, a] = colours.get(css);
    return [r, g, b, (a / 255) * opacity];
  }
  const over = (below, top) => below.map((value, i) => value + (top[i] - value) * top[3]);
  function contrast(...pair) {
    const light = ([r, g, b]) => 0.05 + 0.2126 * (r / 255) ** 2.2 + 0.7152 * (g / 255) ** 2.2 + 0.0722 * (b / 255) ** 2.2;
    return Math.max(...pair.map(light)) / Math.min(...pair.map(light));
  }

  const opacities = new Map();
  function opacity(element) {
    if (!element) return 1;
    if (!opacities.has(element)) {
      const { opacity: own, filter } = style(element);
      const filtered = +(filter.match(/blur\(([\d.]+)/)?.[1] ?? 0) > 2 ? 0 : (filter.match(/opacity\(([\d.]+)/)?.[1] ?? 1);
      opacities.set(element, own * filtered * opacity(parent(element)));
    }
    return opacities.get(element);
  }

  // What an element paints behind its content. A gradient counts as its mean, and a picture as null: unknown.
  function paint(element) {
    const { backgroundColor, backgroundImage, backgroundClip } = style(element);
    if (backgroundClip === "text" || style(element).maskImage !== "none") return [0, 0, 0, 0];
    const own = gradient(backgroundImage) ?? colour(backgroundColor);
    const isPicture = element.matches("img, video, canvas") || backgroundImage.includes("url(");
    return isPicture && own[3] < 1 ? null : [...own.slice(0, 3), own[3] * opacity(element)];
  }
  function gradient(image) {
    const stops = image.includes("gradient(") && image.match(/(rgba?|(ok)?l(ab|ch)|color)\([^)]*\)/g)?.map((css) => colour(css));
    return stops ? [0, 1, 2, 3].map((i) => stops.reduce((sum, stop) => sum + stop[i], 0) / stops.length) : null;
  }

  const isDark = /^(only )?dark/.test(style(document.documentElement).colorScheme);
  const paper = [document.documentElement, document.body]
    .filter(Boolean)
    .reduce((below, element) => over(below, paint(element) ?? [0, 0, 0, 0]), isDark ? [18, 18, 18, 1] : [255, 255, 255, 1]);

  // Whether `element` is painted at this spot and, if it is to be read, its ink stands out there.
  function showsAt(element, x, y, reading) {
    const stack = element.getRootNode().elementsFromPoint(x, y);
    const depth = stack.indexOf(element);
    if (depth < 0) return false;
    const covers = stack.slice(0, depth).filter((other) => reading || !element.contains(other));
    if (covers.some((other) => other.matches("img, video") && opacity(other) > 0.9)) return false;
    const veils = covers.map(paint).filter(Boolean).reverse();
    if (!reading) return veils.every((veil) => veil[3] < 0.95);

    const own = style(element);
    const fill = element instanceof SVGElement ? own.fill : own.webkitTextFillColor;
    const ink = (own.backgroundClip === "text" && gradient(own.backgroundImage)) || colour(fill);
    const faded = [...ink.slice(0, 3), ink[3] * opacity(element)];
    let ground = paper;
    for (const layer of stack.slice(depth).map(paint).reverse()) {
      ground = layer && (layer[3] > 0.95 ? over(ground ?? paper, layer) : ground && over(ground, layer));
    }
    ground ??= contrast(ink, [0, 0, 0]) > 4.5 ? [0, 0, 0, 1] : [255, 255, 255, 1]; // a picture gets the benefit of the doubt
    return contrast(veils.reduce(over, over(ground, faded)), veils.reduce(over, ground)) >= FAINTEST;
  }

  // Scroll only as a person would: never a box that hides its overflow, and never into empty space.
  const scrolled = new Map();
  function bringIntoView(element, box) {
    const line = lineage(element);
    const scroll = (scroller, left, top) => {
      if (!scrolled.has(scroller)) scrolled.set(scroller, { left: scroller.scrollLeft, top: scroller.scrollTop });
      scroller.scrollBy({ left, top, behavior: "instant" });
    };
    const sideways = line.some((each) => each.matches("table, pre, [role=grid], [role=table]"));
    const root = document.scrollingElement ?? document.documentElement;
    for (const each of line.filter((each) => each !== root && /auto|scroll/.test(style(each).overflow))) {
      const [frame, { x, y }] = [each.getBoundingClientRect(), box()];
      if (Math.min(frame.width, frame.height) < 2 * SMALLEST) return;
      scroll(each, sideways ? x - frame.x - frame.width / 2 : 0, y - frame.y - frame.height / 2);
    }
    const adrift = line.find((each) => style(each).position !== "static" && parseFloat(style(each).top) > 3 * innerHeight);
    if (adrift && adrift.getBoundingClientRect().top > parent(adrift).getBoundingClientRect().bottom + innerHeight) return;
    scroll(root, sideways ? box().x - innerWidth / 2 : -root.scrollLeft, box().y - innerHeight / 2);
  }

  // `spot` gives a point afresh, since scrolling moves it.
  function shows(element, spot, reading) {
    const look = () => showsAt(element, spot().x, spot().y, reading);
    return look() || (bringIntoView(element, spot), look());
  }
  const along = (box, share) => ({ x: box.x + box.width * share, y: box.y + box.height / 2 });

  function isVisible(element, reading = false) {
    if (!element.checkVisibility({ visibilityProperty: true }) || opacity(element) < 0.1) return false;
    const box = () => element.getClientRects()[0] ?? new DOMRect();
    if (Math.min(box().width, box().height) < SMALLEST) return false;
    if (reading && parseFloat(style(element).fontSize) < SMALLEST) return false;
    return shows(element, () => along(box(), 0.5), reading);
  }

  function visibleText(node) {
    if (!node.data.trim()) return " ";
    const element = lineage(parent(node)).find((each) => style(each).display !== "contents");
    if (parseFloat(style(element).fontSize) < SMALLEST) return " ";
    const range = new Range();
    const legible = (from, to, shares) => {
      range.setStart(node, from);
      range.setEnd(node, to);
      const lines = [...range.getClientRects()].map((box, i) => ({ box, i })).filter(({ box }) => box.width > 0);
      const width = lines.reduce((sum, { box }) => sum + box.width, 0);
      if (width < 1.5 * tidy(node.data.slice(from, to)).trim().length || !lines.length) return false;
      const showsLine = (i) => shares.every((share) => shows(element, () => along(range.getClientRects()[i], share), true));
      return lines.every(({ box, i }) => box.height >= SMALLEST && showsLine(i));
    };
    if (legible(0, node.length, [0.02, 0.5, 0.98])) return tidy(node.data);
    if (!range.getClientRects().length) return " ";
    const word = (text, at) => (legible(at, at + text.length, [0.5]) ? text : "");
    return tidy(node.data.replace(/\S{1,20}/gu, word));
  }

  const values = [];
  const passwords = [];
  const frames = [];
  const numbers = [];
  let length = 0;

  function number(element) {
    if (!state.numbers.has(element)) state.numbers.set(element, next++);
    const given = state.numbers.get(element);
    state.elements.set(given, element);
    numbers.push(given);
    return given;
  }

  // An icon has no words to see. A name of a few words stands in for it, and a longer one could be an instruction.
  function iconName(element) {
    const name = tidy(element.ariaLabel || element.title || element.alt || element.querySelector("img")?.alt || "").trim();
    return new Blob([name]).size <= 24 && name.split(/[ _-]/).length <= 3 ? name : "";
  }

  function field(element) {
    if (element.type === "password") passwords.push(element.value);
    if (!isVisible(element)) return "";
    const isLegible = isVisible(element, true);
    const quoted = (text) => JSON.stringify(isLegible ? tidy(text).trim() : "");
    let about;
    if (element.matches("select")) {
      const options = [...element.options].filter((option) => !option.hidden && style(option).display !== "none");
      const chosen = options.filter((option) => option.selected).map((option) => option.label);
      about = `list ${quoted(chosen.join(", "))} of ${options.slice(0, 50).map((option) => quoted(option.label)).join(" ")}`;
      if (isLegible) values.push(...chosen);
    } else if (["checkbox", "radio"].includes(element.type)) {
      about = `${element.type}, ${element.checked ? "on" : "off"}`;
    } else if (["submit", "button", "reset", "image"].includes(element.type)) {
      about = `button: ${(isLegible && tidy(element.value)) || iconName(element) || element.type}`;
      if (isLegible) values.push(element.value);
    } else if (element.type === "password") {
      about = `password, ${element.value ? "filled" : "empty"}`;
    } else {
      about = `${element.type} ${quoted(element.value)}${element.placeholder ? ` hint ${quoted(element.placeholder)}` : ""}`;
      if (isLegible) values.push(element.value);
    }
    return ` [${number(element)} ${about}${element.disabled ? ", disabled" : ""}] `;
  }

  function children(element) {
    const assigned = element.assignedNodes?.();
    return [...(assigned?.length ? assigned : (element.shadowRoot ?? element).childNodes)];
  }

  function kindOf(element) {
    if (element.isContentEditable && !parent(element)?.isContentEditable) return "editor";
    if (element.matches(CLICKABLE)) return element.matches("a, [role=link]") ? "link" : "button";
    const pointsHere = style(element).cursor === "pointer" && style(parent(element) ?? element).cursor !== "pointer";
    return pointsHere || (element.matches("label") && element.control && !isVisible(element.control)) ? "button" : "";
  }

  function read(node) {
    if (length > limit) return "";
    if (node.nodeType === Node.TEXT_NODE) {
      const text = visibleText(node);
      length += text.trim().length;
      return text;
    }
    if (node.nodeType !== Node.ELEMENT_NODE) return "";
    const { display } = style(node);
    if (display === "none") return "";
    if (node.matches("br")) return "\n";
    if (node.matches("input, textarea, select")) return field(node);
    if (node.matches("iframe, frame")) {
      const { width, height } = node.getBoundingClientRect();
      if (Math.min(width, height) < 4 * SMALLEST || opacity(node) < 0.5 || !isVisible(node)) return "";
      frames.push(number(node));
      return `\n\u{E000}${frames.at(-1)}\u{E000}\n`; // `tidy` takes this character from all other text
    }
    let text = children(node).map(read).join("");
    const kind = kindOf(node);
    if (kind && (text.trim() || (length <= limit && isVisible(node)))) {
      if (kind === "editor") values.push(text);
      text = ` [${number(node)} ${kind}: ${text.replace(/\s+/g, " ").trim() || iconName(node)}] `;
    }
    if (display === "table-cell") return `${text.replace(/\s+/g, " ")} | `;
    if (!text.trim() || /^(inline|contents)/.test(display)) return text;
    return `\n${node.matches("h1, h2, h3, h4, h5, h6") ? "# " : ""}${text.trim()}\n`;
  }

  // A spot's stack leaves out elements that ignore the mouse, though they are painted like any other.
  const sheet = new CSSStyleSheet();
  sheet.replaceSync("* { pointer-events: auto !important; content-visibility: visible; scroll-snap-type: none !important }");
  document.adoptedStyleSheets.push(sheet);
  try {
    const lines = read(document.body ?? document.documentElement).split("\n");
    const text = lines.map((line) => line.replace(/ +/g, " ").replace(/^[ |]+$| \| $/g, "").trim()).filter(Boolean).join("\n");
    return { text, next, numbers, frames, values, passwords };
  } finally {
    document.adoptedStyleSheets.pop();
    for (const [scroller, place] of scrolled) scroller.scrollTo({ ...place, behavior: "instant" });
  }
}

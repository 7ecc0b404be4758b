// Decides which elements and words a person can see.
// It asks the renderer what is painted at each spot, so it needs no list of the ways to hide text.

/** @typedef {{ x: number, y: number }} Point */

/** Return the visibility checks for one reading. They scroll the page, so call `restoreScrolling` afterwards. */
function visibilityChecks() {
  const { parent, withAncestors, tidy, style } = nodeHelpers();
  const { BLACK, WHITE, colour, blend, fade, contrast, opacity, gradient, background, groundOf } = colourHelpers();

  const SMALLEST = 6; // This is in pixels.
  const FAINTEST = 1.3; // This is a contrast ratio. Pale grey on white has 1.6.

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

  /** Put every box that was scrolled back where it stood. */
  function restoreScrolling() {
    for (const [scroller, place] of scrolled) scroller.scrollTo({ ...place, behavior: "instant" });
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

  return { SMALLEST, opacity, isVisible, visibleText, restoreScrolling };
}

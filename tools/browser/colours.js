// Works out which colours elements paint, and how well one colour stands out from another.

/** @typedef {number[]} Colour Red, green and blue from 0 to 255, then alpha from 0 to 1. */

/** Return the colour helpers for one reading. They remember what they find, so the next reading needs new ones. */
function colourHelpers() {
  const { parent, style } = nodeHelpers();

  // A computed colour, such as "rgb(…)", "oklch(…)" or "color(…)".
  const CSS_COLOUR = /(rgba?|(ok)?l(ab|ch)|color)\([^)]*\)/g;
  const CLEAR = [0, 0, 0, 0];
  const BLACK = [0, 0, 0, 1];
  const WHITE = [255, 255, 255, 1];
  const DARK_PAPER = [18, 18, 18, 1];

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

  return { BLACK, WHITE, colour, blend, fade, contrast, opacity, gradient, background, groundOf };
}

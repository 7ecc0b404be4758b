// Turns the Markdown of replies and articles into elements. HTML stays text, and an image becomes a link.
import { h } from "./dom.js";

const MAX_DEPTH = 6;
const FENCE = /^\s*(`{3,}|~{3,}(?!~))[^`]*$/;
const HEADING = /^#{1,6} +(.*)/;
const RULE = /^ {0,3}([-*_])(?: *\1){2,} *$/;
const QUOTE = /^ {0,3}> ?/;
// A list item's marker. The groups are its indent and, in a numbered list, its number.
const ITEM = /^( *)(?:[-*+]|(\d{1,9})[.)]) +/;
// The line under a table's head, such as "---|:-:".
const TABLE_RULE = /^(?=.*\|)(?=.*-)[-|: ]+$/;
// One pattern for each kind of span, which its groups name.
// Every span has a longest length, so that a text full of stray marks is still read quickly.
const INLINE = new RegExp(
  [
    // A Windows path stays as it is. It starts with a drive, a variable or a server, and may hold spaces.
    /(?<path>(?:\b[A-Za-z]:|%\w{1,40}%|(?<![\w\\:])\\\\[\w.-]{1,80})\\(?!\\)(?:(?!\*\*)[^\s`]| (?=[\w() ]{1,30}\\)){0,300})/,
    /\\(?<escaped>[!-/:-@[-`{-~])/,
    /(?<ticks>`{1,2})(?<code>[^`].{0,500}?)\k<ticks>/,
    /!?\[(?<words>[^[\]]{0,300})\]\((?<target>(?:[^\s()]|\([^\s()]{0,200}\)){1,2000})(?: "[^"]{0,200}")?\)/,
    /<(?<bracketed>https?:\/\/[^\s<>]{1,2000})>/,
    /(?<bare>https?:\/\/[^\s<>"\u3000-\u303f\uff00-\uffef]{0,2000}[\w/=#])/,
    /\*\*(?<strong>\S.{0,500}?)\*\*(?!\*)/,
    /~~(?<struck>\S.{0,500}?)~~/,
    /(?<![\w*])(?<mark>[*_])(?<stressed>[^\s*_].{0,300}?)(?<!\s)\k<mark>(?![\w*])/,
  ]
    .map((part) => part.source)
    .join("|"),
  "g",
);

/** @param {string} text */
export const markdown = (text) => h(".prose", { dir: "auto" }, blocks(text.split(/\r\n?|\n/), 0));

/**
 * Make a link that opens in a new tab. If it leads to neither a web page nor an e-mail address, show only its words.
 * @type {(target: string, ...words: Child[]) => HTMLElement}
 */
export function link(target, ...words) {
  if (!/^(https?:\/\/|mailto:)/i.test(target)) return h("span", words);
  return h("a", { href: target, title: target, target: "_blank", rel: "noopener noreferrer" }, words);
}

/** @type {(text: string, depth?: number) => Child[]} */
function inline(text, depth = 0) {
  if (depth > MAX_DEPTH) return [text];
  /** @type {Child[]} */
  const nodes = [];
  let read = 0;
  for (const found of text.matchAll(INLINE)) {
    nodes.push(text.slice(read, found.index), span(found.groups ?? {}, depth + 1));
    read = found.index + found[0].length;
  }
  return [...nodes, text.slice(read)];
}

/** @type {(groups: Record<string, string>, depth: number) => Child} */
function span({ path, escaped, code, words, target, bracketed, bare, strong, struck, stressed }, depth) {
  if (code) return h("code", code);
  if (target) return link(target, /https?:/.test(words) ? words : inline(words || "↗", depth));
  if (bracketed || bare) return link(bracketed ?? bare, bracketed ?? bare);
  if (strong) return h("strong", inline(strong, depth));
  if (struck) return h("s", inline(struck, depth));
  return path ?? escaped ?? h("em", inline(stressed, depth));
}

/** Lines that are taken from the front. Shifting an array would be slow for a long text. */
class Lines {
  #place = 0;
  #all;

  /** @param {string[]} all */
  constructor(all) {
    this.#all = all;
  }

  get areLeft() {
    return this.#place < this.#all.length;
  }

  /** Return the next line, or one that far after it, without taking it. */
  peek(ahead = 0) {
    return this.#all[this.#place + ahead] ?? "";
  }

  skip() {
    this.#place++;
  }

  /** @param {(line: string) => boolean} belongs */
  takeWhile(belongs) {
    const start = this.#place;
    while (this.areLeft && belongs(this.peek())) this.skip();
    return this.#all.slice(start, this.#place);
  }
}

/** @type {(lines: string[], depth: number) => Child[]} */
function blocks(lines, depth) {
  if (depth > MAX_DEPTH) return [h("p", lines.join("\n"))];
  /** @type {Child[]} */
  const nodes = [];
  const unread = new Lines(lines);
  while (unread.areLeft) nodes.push(takeBlock(unread, depth));
  return nodes;
}

/**
 * Remove the first block from `lines`, and return its element.
 * @type {(lines: Lines, depth: number) => Child}
 */
function takeBlock(lines, depth) {
  const first = lines.peek();
  const fence = first.match(FENCE)?.[1];
  const heading = first.match(HEADING);
  const item = first.match(ITEM);
  const startsTable = () => lines.peek().includes("|") && TABLE_RULE.test(lines.peek(1));

  if (!first.trim()) {
    lines.skip();
    return null;
  }
  if (fence) {
    lines.skip();
    const code = lines.takeWhile((line) => !line.trim().startsWith(fence));
    lines.skip();
    return h("pre", h("code", code.join("\n")));
  }
  if (heading) {
    lines.skip();
    return h("h3", inline(heading[1]));
  }
  if (RULE.test(first)) {
    lines.skip();
    return h("hr");
  }
  if (QUOTE.test(first)) {
    const quoted = lines.takeWhile((line) => QUOTE.test(line)).map((line) => line.replace(QUOTE, ""));
    return h("blockquote", blocks(quoted, depth + 1));
  }
  if (item) {
    const listed = lines.takeWhile((line) => continuesList(line, item));
    return list(listed, item, depth);
  }
  if (startsTable()) return table(lines.takeWhile((line) => line.includes("|")));
  const prose = lines.takeWhile((line) => isProse(line) && !startsTable());
  return h("p", inline(prose.join("\n")));
}

/** @param {string} line */
const isProse = (line) => line.trim() !== "" && ![FENCE, HEADING, RULE, QUOTE, ITEM].some((mark) => mark.test(line));

/** @type {(line: string, firstItem: string[]) => boolean} */
function continuesList(line, firstItem) {
  const item = line.match(ITEM);
  const isSameSort = item !== null && Boolean(item[2]) === Boolean(firstItem[2]);
  const isIndentedOrBlank = /^(\s\s|\s*$)/.test(line);
  return isSameSort || isIndentedOrBlank;
}

/** @type {(lines: string[], firstItem: string[], depth: number) => HTMLElement} */
function list(lines, [marker, indent, start], depth) {
  const linesByItem = [];
  for (const line of lines) {
    const item = line.match(ITEM);
    if (item && item[1].length < indent.length + 2) linesByItem.push([line.slice(item[0].length)]);
    else linesByItem.at(-1)?.push(line.slice(Math.min(marker.length, line.search(/\S|$/))));
  }
  const items = linesByItem.map((itemLines) => h("li", blocks(itemLines, depth + 1)));
  return h(start ? "ol" : "ul", { start }, items);
}

/** @param {string[]} lines */
function table([head, , ...lines]) {
  const headRow = tableRow("th", head);
  const rows = lines.map((line) => tableRow("td", line));
  for (const cell of rows.flatMap((row) => [...row.cells])) {
    cell.dataset.heading = headRow.cells[cell.cellIndex]?.textContent ?? "";
  }
  const frame = h(".table", h("table", h("thead", headRow), h("tbody", rows)));
  // A table that does not fit is laid out as a list for each row, so that no value is out of sight.
  const fitter = new ResizeObserver(() => {
    if (frame.scrollWidth <= frame.clientWidth + 1) return;
    fitter.disconnect();
    frame.classList.add("stacked");
  });
  fitter.observe(frame);
  return frame;
}

/** @type {(tag: "th" | "td", line: string) => HTMLTableRowElement} */
function tableRow(tag, line) {
  const withoutOuterBars = line.trim().replace(/^\||\|$/g, "");
  const texts = withoutOuterBars.split(/(?<!\\)\|/).map((text) => text.trim());
  // An id or a date must not break at its hyphens.
  const cells = texts.map((text) => h(/^\S{0,24}$/.test(text) ? `${tag}.whole` : tag, h("span", inline(text))));
  return h("tr", cells);
}

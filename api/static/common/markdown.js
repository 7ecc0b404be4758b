// The Markdown that replies and articles use, as elements. HTML stays text, and an image becomes a link.
import { h } from "./dom.js";

const MAX_DEPTH = 6;
const FENCE = /^\s*(`{3,}|~{3,})[^`]*$/;
const HEADING = /^#{1,6} +(.*)/;
const RULE = /^ {0,3}([-*_])(?: *\1){2,} *$/;
const QUOTE = /^ {0,3}> ?/;
const ITEM = /^( *)(?:[-*+]|(\d{1,9})[.)]) +/;
const TABLE_RULE = /^(?=.*\|)(?=.*-)[-|: ]+$/;
// Every span has a longest length, so that a text full of stray marks is still read quickly.
const INLINE = new RegExp(
  [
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

export const markdown = (text) => h(".prose", { dir: "auto" }, blocks(text.split(/\r\n?|\n/), 0));

/** A link that opens apart from the chat; or only its words, unless it leads to a web page or an address. */
export function link(target, ...words) {
  if (!/^(https?:\/\/|mailto:)/i.test(target)) return h("span", words);
  return h("a", { href: target, title: target, target: "_blank", rel: "noopener noreferrer" }, words);
}

function inline(text, depth = 0) {
  if (depth > MAX_DEPTH) return [text];
  const nodes = [];
  let read = 0;
  for (const found of text.matchAll(INLINE)) {
    nodes.push(text.slice(read, found.index), span(found.groups, depth + 1));
    read = found.index + found[0].length;
  }
  return [...nodes, text.slice(read)];
}

function span({ escaped, code, words, target, bracketed, bare, strong, struck, stressed }, depth) {
  if (code) return h("code", code);
  if (target) return link(target, /https?:/.test(words) ? words : inline(words || "↗", depth));
  if (bracketed || bare) return link(bracketed ?? bare, bracketed ?? bare);
  return escaped ?? h(strong ? "strong" : struck ? "s" : "em", inline(strong ?? struck ?? stressed, depth));
}

function blocks(lines, depth) {
  if (depth > MAX_DEPTH) return [h("p", lines.join("\n"))];
  const nodes = [];
  const takeWhile = (belongs) => {
    const end = lines.findIndex((line, place) => !belongs(line, place));
    return lines.splice(0, end < 0 ? lines.length : end);
  };
  const startsTable = (place) => lines[place].includes("|") && TABLE_RULE.test(lines[place + 1] ?? "");
  const isProse = (line) => line.trim() && ![FENCE, HEADING, RULE, QUOTE, ITEM].some((mark) => mark.test(line));

  while (lines.length) {
    const [first] = lines;
    if (!first.trim()) {
      lines.shift();
    } else if (FENCE.test(first)) {
      const fence = lines.shift().match(FENCE)[1];
      nodes.push(h("pre", h("code", takeWhile((line) => !line.trim().startsWith(fence)).join("\n"))));
      lines.shift();
    } else if (HEADING.test(first)) {
      nodes.push(h("h3", inline(lines.shift().match(HEADING)[1])));
    } else if (RULE.test(first)) {
      lines.shift();
      nodes.push(h("hr"));
    } else if (QUOTE.test(first)) {
      const quoted = takeWhile((line) => QUOTE.test(line)).map((line) => line.replace(QUOTE, ""));
      nodes.push(h("blockquote", blocks(quoted, depth + 1)));
    } else if (ITEM.test(first)) {
      const isSibling = (line) => ITEM.test(line) && !line.match(ITEM)[2] === !first.match(ITEM)[2];
      nodes.push(
        list(
          takeWhile((line) => isSibling(line) || /^(\s\s|\s*$)/.test(line)),
          depth,
        ),
      );
    } else if (startsTable(0)) {
      nodes.push(table(takeWhile((line) => line.includes("|"))));
    } else {
      const prose = takeWhile((line, place) => isProse(line) && !startsTable(place));
      nodes.push(h("p", inline(prose.join("\n"))));
    }
  }
  return nodes;
}

function list(lines, depth) {
  const [{ length: width }, indent, start] = lines[0].match(ITEM);
  const items = [];
  for (const line of lines) {
    const item = line.match(ITEM);
    if (item && item[1].length < indent.length + 2) items.push([line.slice(item[0].length)]);
    else items.at(-1).push(line.slice(Math.min(width, line.search(/\S|$/))));
  }
  return h(
    start ? "ol" : "ul",
    { start },
    items.map((item) => h("li", blocks(item, depth + 1))),
  );
}

function table([head, , ...rows]) {
  const cells = (line) =>
    line
      .trim()
      .replace(/^\||\|$/g, "")
      .split(/(?<!\\)\|/);
  // An id or a date must not break at its hyphens.
  const cell = (tag, text) => h(/^\S{0,24}$/.test(text) ? `${tag}.whole` : tag, inline(text));
  const row = (tag, line) =>
    h(
      "tr",
      cells(line).map((text) => cell(tag, text.trim())),
    );
  const body = h(
    "tbody",
    rows.map((line) => row("td", line)),
  );
  return h(".table", { tabindex: 0 }, h("table", h("thead", row("th", head)), body));
}

// Lists the articles under a reply. Each opens on the company's help site if its address is known, or else in a dialog.
import { fill, h } from "./dom.js";
import { getJson } from "./http.js";
import { icon } from "./icons.js";
import { link, markdown } from "./markdown.js";
import { openReader } from "./reader.js";

/** @param {string} path */
const encoded = (path) => path.split("/").map(encodeURIComponent).join("/");

/** @type {(sources: Schema["Source"][] | undefined, reader: ArticleReader) => Child} */
export function sourceList(sources, reader) {
  if (!sources?.length) return null;
  const items = sources.map((source) => h("li", sourceLink(source, reader)));
  return h("ul.sources", items);
}

/** @type {(source: Schema["Source"], reader: ArticleReader) => HTMLElement} */
function sourceLink(source, reader) {
  const words = [icon("article"), h("span", source.title)];
  if (source.url) return link(source.url, words);
  if (reader.helpUrl) return link(helpAddress(reader.helpUrl, source.path), words);
  const button = h("button", { type: "button" }, words);
  button.addEventListener("click", () => showArticle(source, reader, button));
  return button;
}

/** @type {(helpUrl: string, path: string) => string} */
function helpAddress(helpUrl, path) {
  // The slug is the path without its extension, and without a final "index" or "readme".
  const slug = path.replace(/\.\w+$/, "").replace(/(^|\/)(index|readme)$/i, "");
  const pattern = /\{(path|slug)\}/.test(helpUrl) ? helpUrl : `${helpUrl.replace(/\/$/, "")}/{slug}`;
  return pattern.replace("{path}", encoded(path)).replace("{slug}", encoded(slug));
}

/** @type {(source: Schema["Source"], reader: ArticleReader, opener: Element) => Promise<void>} */
async function showArticle({ title, path }, reader, opener) {
  const body = h(".article", { tabindex: 0, "aria-busy": true });
  openReader(opener, title, reader.closeLabel, body);
  try {
    const { text } = await getJson(`v1/articles/${encoded(path)}`, { key: reader.key() });
    fill(body, markdown(text.replace(/^# .*\n/, "")));
  } catch {
    fill(body, h("p", { role: "alert" }, reader.failedLabel));
  }
  body.removeAttribute("aria-busy");
}

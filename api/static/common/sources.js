// The articles under a reply. Each opens on the company's help site if the desk names one, or else in a dialog.
import { fill, h } from "./dom.js";
import { json } from "./http.js";
import { icon, iconButton } from "./icons.js";
import { link, markdown } from "./markdown.js";

const encoded = (path) => path.split("/").map(encodeURIComponent).join("/");

/** `reader` has the `key` to read with, the desk's `helpUrl` if any, and the labels `close` and `failed`. */
export function sourceList(sources, reader) {
  const item = ({ title, path }) => {
    const words = [icon("article"), h("span", title)];
    if (reader.helpUrl) return link(address(reader.helpUrl, path), words);
    return h("button", { type: "button", onclick: (event) => read(title, path, reader, event.currentTarget) }, words);
  };
  return (
    sources?.length > 0 &&
    h(
      "ul.sources",
      sources.map((source) => h("li", item(source))),
    )
  );
}

function address(helpUrl, path) {
  const slug = path.replace(/\.\w+$/, "").replace(/(^|\/)(index|readme)$/i, "");
  const pattern = /\{(path|slug)\}/.test(helpUrl) ? helpUrl : `${helpUrl.replace(/\/$/, "")}/{slug}`;
  return pattern.replace("{path}", encoded(path)).replace("{slug}", encoded(slug));
}

async function read(title, path, reader, opener) {
  const body = h(".article", { tabindex: 0, "aria-busy": true });
  const head = h(
    "header",
    h("h2", title),
    iconButton("close", reader.close, () => dialog.close()),
  );
  const dialog = h(
    "dialog.reader",
    { "aria-label": title, closedby: "any", onclose: () => dialog.remove() },
    head,
    body,
  );
  opener.closest(".deskgraph").append(dialog);
  dialog.showModal();
  try {
    const { text } = await json(`v1/articles/${encoded(path)}`, { key: reader.key() });
    fill(body, markdown(text.replace(/^# .*\n/, "")));
  } catch {
    fill(body, h("p", { role: "alert" }, reader.failed));
  }
  body.removeAttribute("aria-busy");
}

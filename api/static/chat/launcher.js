// The widget: a button in the corner of another site's page, which opens the chat. Both live in a shadow root.
import { fill, h } from "../common/dom.js";
import { DESK, call } from "../common/http.js";
import { icon } from "../common/icons.js";
import { stored } from "../common/storage.js";
import { chatPanel } from "./panel.js";

/** A sheet that a script builds needs no `style-src` in the host page's Content-Security-Policy. */
async function sheet(name) {
  return new CSSStyleSheet().replace(await (await call(`static/${name}.css`, { accept: "text/css" })).text());
}

export async function launch(options) {
  const styles = Promise.all(["common/theme", "chat/chat", "chat/launcher"].map(sheet));
  const chat = await chatPanel(options, () => show(false)).catch((failure) => {
    const hint = failure.status === 0 ? ` Is ${location.origin} among the origins under [widget] in desk.toml?` : "";
    throw new Error(`deskgraph at ${DESK}: ${failure.message}${hint}`);
  });
  const { element, conversation, say } = chat;
  const wasOpen = stored("sessionStorage", "open");
  const lastRead = stored("localStorage", "read");
  const button = h("button.launcher", { onclick: () => show(element.hidden) });

  function show(isOpen) {
    element.hidden = !isOpen;
    wasOpen.set(isOpen);
    drawButton();
    if (isOpen) chat.enter();
    else button.focus();
  }

  function drawButton() {
    const { messages, threadId } = conversation;
    if (!element.hidden && messages.length) lastRead.set({ [threadId]: messages.at(-1).seq });
    const read = lastRead.get()?.[threadId] ?? 0;
    const count = messages.filter(({ seq, role }) => seq > read && role !== "customer").length;
    button.setAttribute("aria-label", say(!element.hidden ? "close" : count ? "open_unread" : "open", { count }));
    button.setAttribute("aria-expanded", !element.hidden);
    fill(button, icon(element.hidden ? "chat" : "close"), count > 0 && h("span.unread", count));
  }

  function onkeydown(event) {
    event.stopPropagation(); // the page sees only the shadow host, and would take typing for its shortcuts
    const isOurs = event.key === "Escape" && !event.isComposing && !event.target.closest("dialog");
    if (isOurs && !element.hidden) show(false);
  }

  const host = document.createElement("deskgraph-chat");
  const root = host.attachShadow({ mode: "open" });
  root.adoptedStyleSheets = await styles;
  const style = options.theme ? { "color-scheme": options.theme } : {};
  root.append(h(".deskgraph", { onkeydown, style }, element, button));
  if (!document.body) await new Promise((ready) => document.addEventListener("DOMContentLoaded", ready));
  document.body.append(host);

  element.hidden = !wasOpen.get();
  conversation.addEventListener("change", drawButton);
  conversation.resume(!element.hidden);
  drawButton();
}

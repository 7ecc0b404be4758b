// The widget: a button in the corner of another site's page, which opens the chat. Both live in a shadow root.
import { fill, h } from "../common/dom.js";
import { DESK_URL, call, hasStatus, messageOf } from "../common/http.js";
import { icon } from "../common/icons.js";
import { stored } from "../common/storage.js";
import { chatPanel } from "./panel.js";

/**
 * Fetch a style sheet. One that a script builds needs no `style-src` in the host page's Content-Security-Policy.
 * @param {string} name
 */
async function loadSheet(name) {
  const response = await call(`static/${name}.css`, { accept: "text/css" });
  return new CSSStyleSheet().replace(await response.text());
}

/** Add the widget to the page. @param {ChatOptions} options */
export async function launch(options) {
  const styles = Promise.all(["common/theme", "chat/chat", "chat/launcher"].map(loadSheet));
  const chat = await chatPanel(options, () => show(false)).catch((error) => {
    const hint = hasStatus(error, 0) ? ` Is ${location.origin} among the origins under [widget] in desk.toml?` : "";
    throw new Error(`deskgraph at ${DESK_URL}: ${messageOf(error)}${hint}`);
  });
  const { element, conversation, say } = chat;
  /** @type {Stored<boolean>} */
  const wasOpen = stored("sessionStorage", "open");
  /** @type {Stored<Record<string, number>>} */
  const lastRead = stored("localStorage", "read");
  const button = h("button.launcher", { onclick: () => show(element.hidden) });
  const fillsScreen = matchMedia("(max-width: 480px), (max-height: 480px)"); // launcher.css says the same.
  element.setAttribute("role", "dialog");
  element.tabIndex = -1; // A click on its text then keeps the focus inside.

  /** @param {boolean} isOpen */
  function show(isOpen) {
    element.hidden = !isOpen;
    wasOpen.set(isOpen);
    drawButton();
    if (isOpen) chat.enter();
    else button.focus();
  }

  function drawButton() {
    const { messages } = conversation.thread;
    const threadId = conversation.thread.id ?? "";
    const isOpen = !element.hidden;
    const newest = messages.at(-1);
    if (isOpen && newest) lastRead.set({ [threadId]: newest.seq });
    // On a new device, the customer has at least read what came before their own last message.
    const read = lastRead.get()?.[threadId] ?? messages.findLast(({ role }) => role === "customer")?.seq ?? 0;
    const count = messages.filter(({ seq, role }) => seq > read && role !== "customer").length;
    const openLabel = count ? "open_unread" : "open";
    button.setAttribute("aria-label", say(isOpen ? "close" : openLabel, { count }));
    element.setAttribute("aria-modal", String(isOpen && fillsScreen.matches));
    button.setAttribute("aria-expanded", String(isOpen));
    fill(button, icon(isOpen ? "close" : "chat"), count > 0 && h("span.unread", count));
  }

  /** @param {KeyboardEvent} event */
  function onkeydown(event) {
    // The page sees only the shadow host, and would take typing for its shortcuts.
    event.stopPropagation();
    const isInDialog = event.target instanceof Element && event.target.closest("dialog");
    if (isInDialog || element.hidden || event.isComposing) return;
    if (event.key === "Escape") show(false);
    if (event.key === "Tab" && fillsScreen.matches) keepFocusInside(event);
  }

  /** Go round from the last control to the first, as the page is out of sight. @param {KeyboardEvent} event */
  function keepFocusInside(event) {
    const controls = [...element.querySelectorAll("a, button:enabled, textarea, [tabindex]")];
    const stops = /** @type {HTMLElement[]} */ (controls.filter((control) => control.checkVisibility()));
    if (event.shiftKey) stops.reverse();
    if (event.target !== stops.at(-1) && event.target !== element) return;
    event.preventDefault();
    stops[0].focus();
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
  return {
    signOut() {
      element.hidden = true;
      wasOpen.set(null);
      return conversation.signOut();
    },
  };
}

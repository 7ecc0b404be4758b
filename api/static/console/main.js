// The console's frame, and which screen an address shows: #/inbox/ID, #/threads/ID/replay, #/insights.
import { avatar, fill, h } from "../common/dom.js";
import { icon } from "../common/icons.js";
import { threadIn } from "./addresses.js";
import { inboxList } from "./inbox.js";
import { insightsScreen } from "./insights.js";
import { listenToKeys } from "./keys.js";
import { lookAt, on, stayLive } from "./live.js";
import { modelBanner } from "./model_banner.js";
import { empty, toasts } from "./parts.js";
import { searchList } from "./search.js";
import { me } from "./session.js";
import { showSettings } from "./settings.js";
import { showAccount, signIn } from "./signin.js";
import { statisticsScreen } from "./statistics.js";
import { threadScreen } from "./thread.js";
import { watchUnread } from "./unread.js";

/** @typedef {{ element: HTMLElement, show?: (view: string | undefined) => void }} ConsoleScreen */

await signIn();

const waiting = h("span.count", { hidden: true });
watchUnread((count) => {
  fill(waiting, count, h("span.unseen", " waiting"));
  waiting.hidden = !count;
});
const lists = { inbox: inboxList(), threads: searchList() };
/** @type {(name: string, picture: IconName, label: string, ...more: Child[]) => HTMLElement} */
const tab = (name, picture, label, ...more) => h("a", { href: `#/${name}` }, icon(picture), h("span", label), more);
const tabs = {
  inbox: tab("inbox", "inbox", "Inbox", waiting),
  threads: tab("threads", "search", "Threads"),
  statistics: tab("statistics", "chart", "Statistics"),
  insights: tab("insights", "spark", "Insights"),
};
const rail = h(
  "nav.rail",
  { "aria-label": "Console" },
  h("span.mark", { title: me.desk }, icon("chat")),
  Object.values(tabs),
  h("a.last", { href: "./", target: "_blank" }, icon("chat"), h("span", "Chat")),
  h("button", { onclick: showAccount, "aria-label": `Account: ${me.name}` }, avatar(me.name, "operator")),
);
const pane = h(".pane");
const main = h("main", lists.inbox.element, lists.threads.element, pane);
const outage = h("p.outage", { role: "alert" });
fill(document.body, outage, modelBanner(), h(".frame", rail, main), toasts);

on(["lost"], () => {
  if (!outage.firstChild) fill(outage, "The desk cannot be reached. Trying again…");
});
on(["found"], () => fill(outage));

/** @type {{ section: string, threadId: string | null, leaving: AbortController, screen: ConsoleScreen } | undefined} */
let shown;

/** Read the address, which is #/SECTION/THREAD/VIEW with every part optional. */
function readAddress() {
  const [, name, id, view] = location.hash.split("/");
  // Bookmarks may have the statistics as #/figures.
  if (name === "statistics" || name === "figures") return { section: "statistics", threadId: null, view };
  if (name === "insights") return { section: name, threadId: null, view };
  const section = Object.hasOwn(tabs, name) ? name : "inbox";
  return { section, threadId: id ? threadIn(id) : null, view };
}

/** Show the screen that the address names. */
function route() {
  const { section, threadId, view } = readAddress();
  for (const [name, link] of Object.entries(tabs)) {
    link.setAttribute("aria-current", name === section ? "page" : "false");
  }
  for (const [name, list] of Object.entries(lists)) list.show(name === section, threadId);
  main.classList.toggle("has-pane", Boolean(threadId) || !Object.hasOwn(lists, section));
  main.classList.toggle("replaying", view === "replay");

  if (section !== shown?.section || threadId !== shown.threadId) {
    shown?.leaving.abort();
    for (const dialog of document.querySelectorAll("dialog")) dialog.close();
    lookAt(threadId);
    const leaving = new AbortController();
    shown = { section, threadId, leaving, screen: screenFor(section, threadId, leaving.signal) };
    fill(pane, shown.screen.element);
  }
  shown.screen.show?.(view);
}

/** @type {(section: string, threadId: string | null, signal: AbortSignal) => ConsoleScreen} */
function screenFor(section, threadId, signal) {
  if (section === "statistics") return statisticsScreen(signal);
  if (section === "insights") return insightsScreen(signal);
  if (threadId) return threadScreen(section, threadId, signal);
  return { element: empty("chat", "No thread is open", "Choose one from the list to read it, reply, or replay it.") };
}

addEventListener("hashchange", route);
listenToKeys(showSettings);
route();
stayLive();

// The console's frame, and which screen an address shows: #/inbox/ID, #/threads/ID/replay, #/figures.
import { avatar, fill, h } from "../common/dom.js";
import { icon } from "../common/icons.js";
import { figuresScreen } from "./figures.js";
import { inboxList, searchList } from "./lists.js";
import { empty, toasts } from "./parts.js";
import { me, news } from "./session.js";
import { showAccount, signIn } from "./signin.js";
import { threadScreen } from "./thread.js";

await signIn();

const waiting = h("span.count", { hidden: true });
const lists = {
  inbox: inboxList((count) => {
    fill(waiting, count, h("span.unseen", " waiting")).hidden = !count;
    document.title = `${count ? `(${count}) ` : ""}${me.desk} console`;
  }),
  threads: searchList(),
};
const tab = (name, picture, label, ...more) => h("a", { href: `#/${name}` }, icon(picture), h("span", label), more);
const tabs = {
  inbox: tab("inbox", "inbox", "Inbox", waiting),
  threads: tab("threads", "search", "Threads"),
  figures: tab("figures", "chart", "Figures"),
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
fill(document.body, outage, h(".frame", rail, main), toasts);

news.addEventListener("lost", () => outage.firstChild ?? fill(outage, "The desk cannot be reached. Trying again…"));
news.addEventListener("found", () => fill(outage));

let shown = { leaving: new AbortController() };

function route() {
  const [, first, id, view] = location.hash.split("/");
  const section = Object.hasOwn(tabs, first) ? first : "inbox";
  const threadId = section !== "figures" && id ? id.replace(/%(3A|40)/gi, decodeURIComponent) : null;
  for (const [name, link] of Object.entries(tabs)) link.setAttribute("aria-current", name === section && "page");
  for (const [name, list] of Object.entries(lists)) list.show(name === section, threadId);
  main.classList.toggle("has-pane", Boolean(threadId) || section === "figures");
  main.classList.toggle("replaying", view === "replay");

  if (section !== shown.section || threadId !== shown.threadId) {
    shown.leaving.abort();
    const leaving = new AbortController();
    shown = { section, threadId, leaving, screen: screenFor(section, threadId, leaving.signal) };
    fill(pane, shown.screen.element);
  }
  shown.screen.show?.(view);
}

function screenFor(section, threadId, signal) {
  if (section === "figures") return figuresScreen(signal);
  if (threadId) return threadScreen(section, threadId, signal);
  return { element: empty("chat", "No thread is open", "Choose one from the list to read it, reply, or replay it.") };
}

addEventListener("hashchange", route);
route();

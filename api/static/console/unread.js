// Which threads have a message that this operator has not read, and the ways of telling them so.
import { addressOf } from "./addresses.js";
import { announce, latest, on } from "./live.js";
import { preferences } from "./preferences.js";
import { me, now, storedForMe } from "./session.js";
import { customerLabel } from "./words.js";

const MOST_REMEMBERED = 500;

/** For each thread's number, the last message read. The latest is last. @returns {Stored<[number, number][]>} */
const keptMarks = () => storedForMe("localStorage", "read");

/** @param {Schema["Summary"]} thread */
export function markRead({ number, asked }) {
  const marks = keptMarks().get() ?? [];
  if (marks.some(([marked, seq]) => marked === number && seq >= asked)) return;
  const others = marks.filter(([marked]) => marked !== number).slice(-MOST_REMEMBERED);
  keptMarks().set([...others, [number, asked]]);
  announce("read");
}

/** Return the threads that wait or that this operator holds, and that have an unread message. */
export function unreadThreads() {
  const { waiting = [], claimed = [] } = latest.inbox ?? {};
  const marks = new Map(keptMarks().get());
  const mine = claimed.filter(({ operator }) => operator === me.name);
  return [...waiting, ...mine].filter(({ number, asked }) => asked > (marks.get(number) ?? -1));
}

/** @param {Schema["Summary"]} thread */
export const isOverdue = ({ due_at }) => due_at !== null && due_at < now();

/**
 * Keep a count in the tab's title, and notify an operator who is elsewhere.
 * @param {(count: number) => void} onCount It gets the threads that wait, and one's own that are unread.
 */
export function watchUnread(onCount) {
  /** @type {Set<string> | null} */
  let told = null;
  keptMarks().watch(() => announce("read"));
  on(["inbox", "read"], () => {
    if (!latest.inbox) return;
    const unread = unreadThreads();
    const count = latest.inbox.waiting.length + unread.filter(({ operator }) => operator).length;
    document.title = `${count ? `(${count}) ` : ""}${me.desk} console`;
    onCount(count);
    /** @param {Schema["Listed"]} thread */
    const tagOf = ({ number, asked }) => `${number} ${asked}`;
    const news = told ? unread.filter((thread) => !told?.has(tagOf(thread))) : [];
    told = new Set(unread.map(tagOf));
    if (preferences().notifies && !document.hasFocus()) news.slice(0, 3).forEach(notify);
  });
}

/** @param {Schema["Listed"]} thread */
function notify(thread) {
  if (window.Notification?.permission !== "granted") return;
  const title = `${me.desk}: ${customerLabel(thread)}`;
  // Another tab's notification with the same tag is replaced, and not added to.
  const notification = new Notification(title, { body: thread.preview, tag: `deskgraph ${thread.number}` });
  notification.addEventListener("click", () => {
    window.focus();
    location.hash = addressOf(thread.thread_id, "inbox");
  });
}

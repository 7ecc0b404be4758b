// The inbox: one's own threads, those that are overdue or wait, and those that colleagues hold.
import { h } from "../common/dom.js";
import { iconButton } from "../common/icons.js";
import { threadList } from "./list.js";
import { latest, on } from "./live.js";
import { empty } from "./parts.js";
import { preferences } from "./preferences.js";
import { me } from "./session.js";
import { showSettings } from "./settings.js";
import { isOverdue, unreadThreads } from "./unread.js";
import { plural } from "./words.js";

const MOST_LISTED = 200; // The stream sends this many of the threads that wait.

/** Return the colleagues who have this thread open. @param {string} threadId */
export function lookersAt(threadId) {
  const byThread = latest.viewers?.threads ?? {};
  return Object.hasOwn(byThread, threadId) ? byThread[threadId].filter((name) => name !== me.name) : [];
}

export function inboxList() {
  const hiddenNote = h("p.muted.hidden-queues", { hidden: true });
  const tool = iconButton("settings", "Your settings", showSettings);
  const list = threadList("inbox", "Inbox", { tool, form: hiddenNote });
  const tryIt = h("a", { href: "./", target: "_blank" }, "chat page");
  const calm = empty(
    "check",
    "Nobody is waiting",
    "Threads that need a person or an approval come here. To see one, ask for a person on the ",
    tryIt,
    ".",
  );
  const more = h("p.muted", `These ${MOST_LISTED} have waited longest. More follow as they are claimed.`);

  function update() {
    if (!latest.inbox) return;
    const { waiting, claimed } = latest.inbox;
    const { hiddenQueues } = preferences();
    const unread = unreadThreads();
    /** @type {(heading: string, threads: Schema["Listed"][]) => (ThreadRow | { heading: string })[]} */
    function group(heading, threads) {
      const rows = threads.map((thread) => ({
        thread,
        isUnread: unread.includes(thread),
        lookers: lookersAt(thread.thread_id),
      }));
      return rows.length ? [{ heading: `${heading} · ${rows.length}` }, ...rows] : [];
    }
    const mine = claimed.filter(({ operator }) => operator === me.name);
    const others = claimed.filter(({ operator, queue }) => operator !== me.name && !hiddenQueues.includes(queue));
    const inTime = waiting.filter((thread) => !isOverdue(thread));
    const items = [
      ...group("Yours", mine),
      ...group("Overdue", waiting.filter(isOverdue)),
      ...group("Waiting", inTime),
      ...group("With colleagues", others),
    ];
    list.draw(items);
    if (items.length === 0) list.setFoot(calm);
    else list.setFoot(waiting.length === MOST_LISTED ? more : null);
    hiddenNote.hidden = hiddenQueues.length === 0;
    hiddenNote.textContent = `Your settings hide ${plural(hiddenQueues.length, "queue")}.`;
  }

  on(["inbox", "viewers", "read", "pulse"], update);
  return list;
}

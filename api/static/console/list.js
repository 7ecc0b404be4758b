// A list of threads, as the inbox and the search both show it.
import { avatar, fill, h, redraw, setText, titled } from "../common/dom.js";
import { icon } from "../common/icons.js";
import { addressOf } from "./addresses.js";
import { statusChip } from "./parts.js";
import { me, now } from "./session.js";
import { customerLabel, dueLabel, duration, reasonLabel, teamLabel } from "./words.js";

// In a queue that promises no time, a wait is marked as long after this.
const LATE_SECONDS = 600;

/** @param {ThreadRow} row */
function tagsOf({ thread, lookers }) {
  const { status, approval, escalation, handled_by, parent, queue } = thread;
  const hasQueue = me.queues.length > 1 && !["open", "closed"].includes(status);
  const remark = lookers?.length ? `${lookers.join(", ")} looking` : hasQueue && titled(queue);
  const reason = escalation && reasonLabel(escalation.reason);
  if (approval && !parent) {
    return [h("span.chip.approval", icon("lock"), "Approve ", h("code", approval.tool)), h("span", remark)];
  }
  if (status === "waiting" && !parent) return [h("span.chip.waiting", reason), h("span", remark)];
  return [statusChip(thread), h("span", remark || reason || teamLabel(handled_by))];
}

/**
 * Make an empty list of threads, with a title and any controls above it.
 * @param {string} section
 * @param {string} title
 * @param {{ tool?: Child, form?: Child }} controls
 */
export function threadList(section, title, { tool, form }) {
  const rows = h("ul.rows");
  const foot = h(".foot");
  const head = h("header", h("h1", title), h("span.muted", me.desk), tool);
  const element = h("section.list", { "aria-label": title }, head, form, h(".scroll", rows, foot));
  /** @type {WeakMap<Element, { thread: Schema["Summary"], age: HTMLElement }>} */
  const drawnByLink = new WeakMap();
  /** @type {string | null} */
  let selected = null;

  /** @param {ThreadRow} row */
  function drawRow(row) {
    const { thread, isUnread } = row;
    const age = h("span.age");
    const lines = [
      h(".line", h("b", customerLabel(thread), isUnread && h("span.unseen", ", unread")), age),
      h("p", { dir: "auto" }, thread.preview || thread.subject || "No message yet"),
      h(".line.tags", tagsOf(row)),
    ];
    const attributes = { href: addressOf(thread.thread_id, section), id: `${section}-${thread.thread_id}` };
    const link = h("a", attributes, avatar(customerLabel(thread), "customer"), h("div", lines));
    link.classList.toggle("unread", Boolean(isUnread));
    drawnByLink.set(link, { thread, age });
    return h("li", link);
  }

  /** Update what changes even when a thread does not: its age, and whether it is selected. */
  function updateRows() {
    for (const link of element.hidden ? [] : rows.querySelectorAll("a")) {
      const drawn = drawnByLink.get(link);
      if (!drawn) continue;
      const { thread_id, waiting_since, updated_at, due_at } = drawn.thread;
      const seconds = now() - (waiting_since ?? updated_at);
      const age = waiting_since ? `waits ${duration(seconds)}` : duration(seconds);
      setText(drawn.age, due_at ? dueLabel(due_at - now()) : age);
      drawn.age.classList.toggle("late", due_at ? due_at < now() : Boolean(waiting_since) && seconds > LATE_SECONDS);
      link.setAttribute("aria-current", String(thread_id === selected));
    }
  }
  setInterval(updateRows, 1000);

  return {
    element,
    /** @param {(ThreadRow | { heading: string })[]} items */
    draw(items) {
      redraw(rows, items, (item) => ("heading" in item ? h("li", h("h2", item.heading)) : drawRow(item)));
      updateRows();
    },
    /**
     * Put an element under the rows. One that is there already stays, and so keeps its focus.
     * @param {Element | null} content
     */
    setFoot(content) {
      if (foot.firstChild !== content) fill(foot, content);
    },
    /** @param {boolean} isShown @param {string | null} threadId */
    show(isShown, threadId) {
      element.hidden = !isShown;
      selected = threadId;
      updateRows();
    },
  };
}

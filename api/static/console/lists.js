// The two lists of threads: the inbox, and the search over all of them.
import { avatar, fill, h, redraw } from "../common/dom.js";
import { isTemporary, messageOf } from "../common/http.js";
import { icon } from "../common/icons.js";
import { addressOf } from "./addresses.js";
import { empty, field, formValues, option, statusChip } from "./parts.js";
import { get, me, now, poll } from "./session.js";
import { REASONS, STATUSES, customerLabel, duration, reasonLabel, teamLabel } from "./words.js";

/** @typedef {Schema["Summary"] | { heading: string }} ListItem */

const PAGE = 50;
const INBOX_LIMIT = 200;
const LATE_SECONDS = 600;
const FOR_EVER = new AbortController().signal;

/** @param {Schema["Summary"]} thread */
function tagsOf(thread) {
  const { status, approval, escalation, owner, parent } = thread;
  const reason = escalation && reasonLabel(escalation.reason);
  if (approval && !parent) return h("span.chip.approval", icon("lock"), "Approve ", h("code", approval.tool));
  if (status === "waiting" && !parent) return h("span.chip.waiting", reason);
  const agent = status === "open" && teamLabel(owner);
  return [statusChip(thread), h("span", reason ?? agent)];
}

/**
 * Make an empty list of threads, with a title and any controls above it.
 * @param {string} section
 * @param {string} title
 * @param {Child[]} controls
 */
function threadList(section, title, ...controls) {
  const rows = h("ul.rows");
  const foot = h(".foot");
  const head = h("header", h("h1", title), h("span.muted", me.desk));
  const element = h("section.list", { "aria-label": title }, head, controls, h(".scroll", rows, foot));
  /** @type {WeakMap<Element, { thread: Schema["Summary"], age: HTMLElement }>} */
  const drawnByLink = new WeakMap();
  /** @type {string | null} */
  let selected = null;

  /** @param {Schema["Summary"]} thread */
  function drawRow(thread) {
    const age = h("span.age");
    const lines = [
      h(".line", h("b", customerLabel(thread)), age),
      h("p", { dir: "auto" }, thread.subject || "No message yet"),
      h(".line.tags", tagsOf(thread)),
    ];
    const attributes = { href: addressOf(thread.thread_id, section), id: `${section}-${thread.thread_id}` };
    const link = h("a", attributes, avatar(customerLabel(thread), "customer"), h("div", lines));
    drawnByLink.set(link, { thread, age });
    return h("li", link);
  }

  /** Update what changes even when a thread does not: its age, and whether it is selected. */
  function updateRows() {
    for (const link of rows.querySelectorAll("a")) {
      const drawn = drawnByLink.get(link);
      if (!drawn) continue;
      const { thread_id, waiting_since, updated_at } = drawn.thread;
      const seconds = now() - (waiting_since ?? updated_at);
      fill(drawn.age, waiting_since ? `waits ${duration(seconds)}` : duration(seconds));
      drawn.age.classList.toggle("late", Boolean(waiting_since) && seconds > LATE_SECONDS);
      link.setAttribute("aria-current", String(thread_id === selected));
    }
  }

  return {
    element,
    /** @param {ListItem[]} items */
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

/**
 * Make the inbox. It stays live on every screen, and tells `onCount` how many threads wait.
 * @param {(count: number) => void} onCount
 */
export function inboxList(onCount) {
  const list = threadList("inbox", "Inbox");
  const tryIt = h("a", { href: "./", target: "_blank" }, "chat page");
  const calm = empty(
    "check",
    "Nobody is waiting",
    "Threads that need a person or an approval come here. To see one, ask for a person on the ",
    tryIt,
    ".",
  );
  const more = h("p.muted", `These ${INBOX_LIMIT} have waited longest. More follow as they are claimed.`);
  /** @type {(heading: string, threads: Schema["Summary"][]) => ListItem[]} */
  const group = (heading, threads) =>
    threads.length ? [{ heading: `${heading} · ${threads.length}` }, ...threads] : [];

  poll(2, FOR_EVER, async () => {
    const [{ threads: waiting }, { threads: claimed }] = await Promise.all([
      get("inbox", { limit: INBOX_LIMIT }),
      get("threads", { status: "claimed", limit: INBOX_LIMIT }),
    ]);
    const held = claimed.filter((one) => !one.parent && !waiting.some((other) => other.thread_id === one.thread_id));
    const mine = held.filter((thread) => thread.operator === me.name);
    const others = held.filter((thread) => thread.operator !== me.name);
    list.draw([...group("Yours", mine), ...group("Waiting", waiting), ...group("With colleagues", others)]);
    if (waiting.length + held.length === 0) list.setFoot(calm);
    else list.setFoot(waiting.length === INBOX_LIMIT ? more : null);
    onCount(waiting.length);
  });
  return list;
}

/** @type {(name: string, label: string, choices: [value: string, label: string][]) => HTMLElement} */
function filterField(name, label, choices) {
  const options = choices.map((choice) => option(...choice));
  return field(label, h("select", { name }, option("", "Any"), options));
}

/**
 * Return a time of that day in seconds since 1970, or null if no day is given.
 * @type {(day: string, time: string) => number | null}
 */
const timeOn = (day, time) => (day ? new Date(`${day}T${time}`).getTime() / 1000 : null);

/** Make the list of all threads, with its search form. */
export function searchList() {
  const hint = "Words, a customer or a thread id";
  /** @type {[value: string, label: string][]} */
  const owners = [...me.owners, "human"].map((name) => [name, teamLabel(name)]);
  const filters = h(
    ".filters",
    filterField("status", "Status", Object.entries(STATUSES)),
    filterField("owner", "Owner", owners),
    filterField("reason", "Escalation", Object.entries(REASONS)),
    field("Customer id", h("input", { name: "customer_id", maxlength: 256 })),
    field("From", h("input", { name: "since", type: "date" })),
    field("To", h("input", { name: "until", type: "date" })),
  );
  const form = h(
    "form.search",
    { role: "search", oninput, onsubmit: (event) => event.preventDefault() },
    h("input", { name: "text", type: "search", maxlength: 500, "aria-label": "Search threads", placeholder: hint }),
    h("details", h("summary", "Filters"), filters),
  );
  const list = threadList("threads", "Threads", form);
  const more = h("button.button", { onclick: () => search(pages + 1) }, "Show older threads");
  let pages = 1;
  let typingTimer = 0;

  function oninput() {
    clearTimeout(typingTimer);
    typingTimer = setTimeout(() => search(1), 200);
  }

  /** @param {number} howMany */
  function search(howMany) {
    pages = howMany;
    refresh();
  }

  async function load() {
    if (list.element.hidden) return;
    const values = formValues(form);
    const wanted = { ...values, since: timeOn(values.since, "00:00"), until: timeOn(values.until, "23:59:59.999") };
    /** @type {Schema["Summary"][]} */
    const threads = [];
    for (let page = 0; page < pages; page++) {
      const found = await get("threads", { ...wanted, limit: PAGE, before: threads.at(-1)?.number });
      threads.push(...found.threads);
      if (found.threads.length < PAGE) break;
    }
    list.draw(threads);
    if (threads.length) {
      list.setFoot(threads.length === pages * PAGE ? more : null);
    } else if (Object.values(wanted).some(Boolean)) {
      const advice = "A search finds the threads that hold all of its words, each spelt in full.";
      list.setFoot(empty("search", "No thread matches", advice));
    } else {
      list.setFoot(empty("chat", "No threads yet", "Every conversation will be here, with its replay."));
    }
  }

  /** @param {unknown} error */
  function showFailure(error) {
    if (isTemporary(error)) return;
    list.draw([]);
    list.setFoot(empty("alert", "This search cannot be run", messageOf(error)));
  }

  const refresh = poll(4, FOR_EVER, load, showFailure);
  return {
    element: list.element,
    /** @param {boolean} isShown @param {string | null} threadId */
    show(isShown, threadId) {
      list.show(isShown, threadId);
      refresh();
    },
  };
}

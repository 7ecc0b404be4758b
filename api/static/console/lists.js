// The two lists of threads: the inbox, and the search over all of them.
import { avatar, fill, h, redraw } from "../common/dom.js";
import { icon } from "../common/icons.js";
import { empty, field, option, statusChip } from "./parts.js";
import { get, me, now, poll } from "./session.js";
import { REASONS, STATUSES, customer, duration, reason, team } from "./words.js";

const PAGE = 50;
const INBOX_LIMIT = 200;
const LATE_SECONDS = 600;
const FOR_EVER = new AbortController().signal;

function tagsOf(thread) {
  const { status, approval, escalation, owner, parent } = thread;
  if (approval && !parent) return h("span.chip.approval", icon("lock"), "Approve ", h("code", approval.tool));
  if (status === "waiting" && !parent) return h("span.chip.waiting", reason(escalation.reason));
  return [statusChip(thread), h("span", escalation ? reason(escalation.reason) : status === "open" && team(owner))];
}

function threadList(section, title, ...controls) {
  const rows = h("ul.rows");
  const foot = h(".foot");
  const head = h("header", h("h1", title), h("span.muted", me.desk));
  const element = h("section.list", { "aria-label": title }, head, controls, h(".scroll", rows, foot));
  let selected = null;

  function row(thread) {
    const lines = [
      h(".line", h("b", customer(thread)), h("span.age")),
      h("p", { dir: "auto" }, thread.subject || "No message yet"),
      h(".line.tags", tagsOf(thread)),
    ];
    const link = h("a", { href: `#/${section}/${thread.thread_id}`, id: `${section}-${thread.thread_id}` });
    return h("li", fill(Object.assign(link, { thread }), avatar(customer(thread), "customer"), h("div", lines)));
  }

  /** What changes with no change to the thread. */
  function touchUp() {
    for (const link of rows.querySelectorAll("a")) {
      const { thread_id, waiting_since, updated_at } = link.thread;
      const seconds = now() - (waiting_since ?? updated_at);
      const age = fill(link.querySelector(".age"), waiting_since ? `waits ${duration(seconds)}` : duration(seconds));
      age.classList.toggle("late", Boolean(waiting_since) && seconds > LATE_SECONDS);
      link.setAttribute("aria-current", thread_id === selected);
    }
  }

  return {
    element,
    foot,
    draw(items) {
      redraw(rows, items, (item) => (item.heading ? h("li", h("h2", item.heading)) : row(item)));
      touchUp();
    },
    show(isShown, threadId) {
      element.hidden = !isShown;
      selected = threadId;
      touchUp();
    },
  };
}

/** It stays live on every screen, and tells `onCount` how many wait. */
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
  const group = (heading, threads) =>
    threads.length ? [{ heading: `${heading} · ${threads.length}` }, ...threads] : [];

  poll(2, FOR_EVER, async () => {
    const [{ threads: waiting }, { threads: claimed }] = await Promise.all([
      get("inbox", { limit: INBOX_LIMIT }),
      get("threads", { status: "claimed", limit: INBOX_LIMIT }),
    ]);
    const held = claimed.filter((one) => !one.parent && !waiting.some((other) => other.thread_id === one.thread_id));
    list.draw([
      ...group(
        "Yours",
        held.filter((thread) => thread.operator === me.name),
      ),
      ...group("Waiting", waiting),
      ...group(
        "With colleagues",
        held.filter((thread) => thread.operator !== me.name),
      ),
    ]);
    const foot = waiting.length + held.length === 0 ? calm : waiting.length === INBOX_LIMIT ? more : null;
    if (list.foot.firstChild !== foot) fill(list.foot, foot);
    onCount(waiting.length);
  });
  return list;
}

export function searchList() {
  const select = (name, label, any, pairs) =>
    field(
      label,
      h(
        "select",
        { name },
        option("", any),
        pairs.map((pair) => option(...pair)),
      ),
    );
  const hint = "Words, a customer or a thread id";
  const filters = h(
    ".filters",
    select("status", "Status", "Any", Object.entries(STATUSES)),
    select(
      "owner",
      "Owner",
      "Any",
      [...me.owners, "human"].map((name) => [name, team(name)]),
    ),
    select("reason", "Escalation", "Any", Object.entries(REASONS)),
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
  let typing;

  function oninput() {
    clearTimeout(typing);
    typing = setTimeout(() => search(1), 200);
  }

  function search(howMany) {
    pages = howMany;
    refresh();
  }

  async function load() {
    if (list.element.hidden) return;
    const { since, until, ...wanted } = Object.fromEntries(new FormData(form));
    const at = (day, time) => (day ? new Date(`${day}T${time}`) / 1000 : null);
    Object.assign(wanted, { since: at(since, "00:00"), until: at(until, "23:59:59.999") });
    const threads = [];
    for (let page = 0; page < pages && threads.length === page * PAGE; page++) {
      threads.push(...(await get("threads", { ...wanted, limit: PAGE, before: threads.at(-1)?.number })).threads);
    }
    list.draw(threads);
    const none = Object.values(wanted).some(Boolean)
      ? empty(
          "search",
          "No thread matches",
          "A search finds the threads that hold all of its words, each spelt in full.",
        )
      : empty("chat", "No threads yet", "Every conversation will be here, with its replay.");
    const foot = !threads.length ? none : threads.length === pages * PAGE ? more : null;
    if (list.foot.firstChild !== foot) fill(list.foot, foot);
  }

  function failed(failure) {
    if (failure.mayPass) return;
    list.draw([]);
    fill(list.foot, empty("alert", "This search cannot be run", failure.message));
  }

  const refresh = poll(4, FOR_EVER, load, failed);
  return {
    element: list.element,
    show(isShown, threadId) {
      list.show(isShown, threadId);
      refresh();
    },
  };
}

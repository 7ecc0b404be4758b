// The list of all threads, with its search form.
import { h, redraw } from "../common/dom.js";
import { isTemporary, messageOf } from "../common/http.js";
import { icon } from "../common/icons.js";
import { threadList } from "./list.js";
import { keepLoaded } from "./live.js";
import { empty, field, formValues, option } from "./parts.js";
import { get, me, storedForMe } from "./session.js";
import { REASONS, STATUSES, teamLabel } from "./words.js";

const PAGE = 50;
const FOR_EVER = new AbortController().signal;

/** @type {(name: string, label: string, choices: Record<string, string>, none?: string) => HTMLElement} */
function filterField(name, label, choices, none = "Any") {
  const options = Object.entries(choices).map((choice) => option(...choice));
  return field(label, h("select", { name }, option("", none), options));
}

/**
 * Return a time of that day in seconds since 1970, or null if no day is given.
 * @type {(day: string, time: string) => number | null}
 */
const timeOn = (day, time) => (day ? new Date(`${day}T${time}`).getTime() / 1000 : null);

export function searchList() {
  const hint = "Words, a customer or a thread id";
  /** @type {Stored<Record<string, string>>} */
  const kept = storedForMe("sessionStorage", "search");
  const owners = Object.fromEntries([...me.owners, "human"].map((name) => [name, teamLabel(name)]));
  const filters = h(
    ".filters",
    filterField("status", "Status", STATUSES),
    filterField("owner", "Owner", owners),
    filterField("reason", "Escalation", REASONS),
    filterField("rating", "Rating", { up: "Helpful", down: "Not helpful" }),
    field("Customer", h("input", { name: "customer_id", maxlength: 256 })),
    filterField("forks", "Forks", { false: "Hidden" }, "Shown"),
    me.has_canary && filterField("variant", "Variant", { main: "Main", canary: "Canary" }),
    field("From", h("input", { name: "since", type: "date" })),
    field("To", h("input", { name: "until", type: "date" })),
  );
  const active = h(".chips.active");
  const form = h(
    "form.search",
    { role: "search", oninput, onsubmit: (event) => event.preventDefault() },
    h("input", { name: "text", type: "search", maxlength: 500, "aria-label": "Search threads", placeholder: hint }),
    h("details", h("summary", "Filters"), filters),
    active,
  );
  const controls = /** @type {(HTMLInputElement | HTMLSelectElement)[]} */ ([...form.elements]);
  for (const control of controls) control.value = kept.get()?.[control.name] ?? "";
  drawActive();
  const list = threadList("threads", "Threads", { form });
  const more = h("button.button", { onclick: () => search(pages + 1) }, "Show older threads");
  let pages = 1;
  let typingTimer = 0;

  /** Show each filter that is set as a button that clears it, so that none is out of sight while they are folded. */
  function drawActive() {
    const set = controls.filter((control) => control.value && filters.contains(control));
    const items = set.map((control) => {
      const value = control instanceof HTMLSelectElement ? control.selectedOptions[0].text : control.value;
      return { name: control.name, words: `${control.previousSibling?.textContent}: ${value}` };
    });
    redraw(active, items, ({ name, words }) => {
      const attributes = { type: "button", "aria-label": `Clear the filter ${words}`, onclick: () => clear(name) };
      return h("button.chip", attributes, words, icon("close"));
    });
  }

  /** @param {string} name */
  function clear(name) {
    for (const control of controls) {
      if (control.name === name) control.value = "";
    }
    controls[0].focus();
    oninput();
  }

  function oninput() {
    kept.set(formValues(form));
    drawActive();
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
    list.draw(threads.map((thread) => ({ thread })));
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

  const refresh = keepLoaded(["newest", "inbox", "thread", "pulse"], FOR_EVER, load, showFailure);
  return {
    element: list.element,
    /** @param {boolean} isShown @param {string | null} threadId */
    show(isShown, threadId) {
      list.show(isShown, threadId);
      refresh();
    },
  };
}

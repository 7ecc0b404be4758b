// The screen of one thread, kept live: its header and actions, over either the conversation or its replay.
import { fill, h, isAtEnd, redraw, setText } from "../common/dom.js";
import { isTemporary, messageOf } from "../common/http.js";
import { icon, iconButton } from "../common/icons.js";
import { drawActions } from "./actions.js";
import { addressOf } from "./addresses.js";
import { composer } from "./composer.js";
import { detailsPanel } from "./details.js";
import { lookersAt } from "./inbox.js";
import { isUsingKeys } from "./keys.js";
import { keepLoaded, latest, on } from "./live.js";
import { needPanel } from "./need.js";
import { empty, statusChip, toast } from "./parts.js";
import { replay } from "./replay.js";
import { get, me, post, request } from "./session.js";
import { timeline } from "./timeline.js";
import { markRead } from "./unread.js";
import { customerLabel } from "./words.js";

/** @type {Record<FileLabel, string>} */
const FILE_LABELS = {
  attach: "Attach a file",
  close: "Close",
  download: "Download",
  remove: "Remove",
  too_large: "A message can have up to 10 files, of up to 10 MiB each.",
};

/** Return what a dialog about the thread relies on, as a text to compare. @param {Schema["Details"]} details */
const standingOf = ({ status, operator, approval }) => JSON.stringify([status, operator, approval?.id]);

/**
 * Make the screen, and keep it up to date until `signal` aborts.
 * @param {string} section The list that it was opened from.
 * @param {string} id
 * @param {AbortSignal} signal
 */
export function threadScreen(section, id, signal) {
  /** @type {OpenThread["path"]} */
  const path = `threads/${encodeURIComponent(id)}`;
  /** @type {Schema["Details"] | null} */
  let loaded = null;
  let standing = new AbortController();
  /** @type {OpenThread} */
  const thread = {
    id,
    path,
    get details() {
      if (!loaded) throw new Error("The thread has not loaded yet.");
      return loaded;
    },
    steps: [],
    past: { memories: [], threads: [] },
    act: (route, body = {}) => post(`${path}/${route}`, { operator: me.name, ...body }),
    get outdated() {
      return standing.signal;
    },
    files: {
      say: (label) => FILE_LABELS[label],
      read: (address) => request(`${path}/attachments/${address}`),
      onFailure: (error) => toast(messageOf(error), "bad"),
    },
  };
  const parts = {
    timeline: timeline(thread),
    need: needPanel(thread),
    composer: composer(thread),
    details: detailsPanel(thread),
    replay: replay(thread),
  };

  const title = h("h1", { tabindex: -1 });
  const chip = h(".chips");
  const actions = h(".actions");
  const views = {
    conversation: h("a", { href: addressOf(id, section) }, "Messages"),
    replay: h("a", { href: `${addressOf(id, section)}/replay` }, "Replay"),
  };
  const toggle = iconButton("info", "Details", toggleDetails, { "aria-expanded": false });
  const back = h("a.icon-button.back", { href: `#/${section}`, "aria-label": "Back to the list" }, icon("back"));
  const tabs = h("nav.tabs", { "aria-label": "Views of this thread" }, Object.values(views));
  const header = h("header", h(".who", back, title, chip), tabs, actions, toggle);
  const scroller = h(".scroll", { tabindex: 0 }, parts.timeline.element);
  const lookers = h("p.lookers");
  const dock = h(".dock", lookers, parts.need.element, parts.composer.element);
  const talk = h(".talk", h(".middle", scroller, dock), parts.details.element);
  parts.composer.takeFilesFrom(talk);
  // The conversation stays at its end when the box under it grows.
  let dockHeight = 0;
  new ResizeObserver(() => {
    scroller.scrollTop += Math.max(0, dock.offsetHeight - dockHeight);
    dockHeight = dock.offsetHeight;
  }).observe(dock);
  const element = h("section.thread", { "aria-label": "Thread", "aria-busy": true });

  function toggleDetails() {
    const isExpanded = talk.classList.toggle("with-details");
    toggle.setAttribute("aria-expanded", String(isExpanded));
  }

  async function load() {
    const { steps } = await get(`${path}/steps`, { after: thread.steps.at(-1)?.seq });
    if (loaded && !steps.length && header.isConnected) return;
    const details = await get(path);
    // The two must agree, or a decision would claim to have seen less, or a card be shown without its steps.
    const lastSeq = (steps.at(-1) ?? thread.steps.at(-1))?.seq ?? 0;
    const missed = details.seq > lastSeq ? (await get(`${path}/steps`, { after: lastSeq })).steps : [];
    steps.push(...missed.filter(({ seq }) => seq <= details.seq)); // Any that are newer still cause another load.
    if (details.customer_id) thread.past = await get(`${path}/past`);
    if (loaded && standingOf(loaded) !== standingOf(details)) {
      standing.abort();
      standing = new AbortController();
    }
    loaded = details;
    thread.steps.push(...steps);
    draw();
  }

  function draw() {
    const isFirst = !header.isConnected;
    if (isFirst) fill(element, header, talk, parts.replay.element).removeAttribute("aria-busy");
    const hadFocus = element.contains(document.activeElement);
    const wasAtEnd = isAtEnd(scroller);
    fill(title, customerLabel(thread.details));
    fill(chip, statusChip(thread.details));
    redraw(actions, [standingOf(thread.details)], () => drawActions(thread));
    Object.values(parts).forEach((part) => part.update());
    drawLookers();
    if (wasAtEnd) scrollToEnd();
    markIfRead();
    // The button that was just pressed may be gone, and on a phone so is the list that led here.
    const lostFocus = document.activeElement === document.body || !document.activeElement?.checkVisibility?.();
    const isBrowsing = isFirst && isUsingKeys();
    if (lostFocus && (isFirst || hadFocus) && (isBrowsing || !parts.composer.focus())) title.focus();
  }

  /** Scroll now, and again once the next frame is drawn, in which a wide table becomes a longer list. */
  function scrollToEnd() {
    const scroll = () => (scroller.scrollTop = scroller.scrollHeight);
    scroll();
    requestAnimationFrame(() => setTimeout(scroll));
  }

  function drawLookers() {
    const names = lookersAt(id);
    setText(lookers, names.length ? `${names.join(", ")} ${names.length > 1 ? "are" : "is"} looking too` : "");
  }

  function markIfRead() {
    if (loaded && !document.hidden && !signal.aborted) markRead(loaded);
  }

  /** @param {unknown} error */
  function showFailure(error) {
    if (isTemporary(error) && loaded) return;
    const toList = h("a", { href: `#/${section}` }, "Back to the list");
    if (element.querySelector(":scope > .empty")) return;
    const why = empty("alert", "This thread cannot be shown", `${messageOf(error)} `, toList);
    fill(element, h("h1.unseen", "Thread"), why).removeAttribute("aria-busy");
  }

  // The pulse catches up on any event that came while this screen could not load.
  const reload = keepLoaded(["thread"], signal, load, showFailure);
  on(["pulse"], () => (latest.thread?.seq ?? 0) > (thread.steps.at(-1)?.seq ?? 0) && reload(), signal);
  on(["viewers"], drawLookers, signal);
  document.addEventListener("visibilitychange", markIfRead, { signal });
  return {
    element,
    /** @param {string | undefined} view */
    show(view) {
      const isReplay = view === "replay";
      talk.hidden = isReplay;
      toggle.hidden = isReplay;
      parts.replay.element.hidden = !isReplay;
      views.replay.setAttribute("aria-current", isReplay ? "page" : "false");
      views.conversation.setAttribute("aria-current", isReplay ? "false" : "page");
      if (loaded) parts.replay.update();
      scrollToEnd();
    },
  };
}

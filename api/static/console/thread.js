// The screen of one thread, kept live: its header and actions, over either the conversation or its replay.
import { fill, h, redraw, stayAtEnd } from "../common/dom.js";
import { isTemporary, messageOf } from "../common/http.js";
import { icon, iconButton } from "../common/icons.js";
import { addressOf } from "./addresses.js";
import { composer } from "./composer.js";
import { detailsPanel } from "./details.js";
import { ask, button, empty, field, option, statusChip } from "./parts.js";
import { replay } from "./replay.js";
import { get, me, poll, post } from "./session.js";
import { timeline } from "./timeline.js";
import { customerLabel, teamLabel } from "./words.js";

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
  };
  const parts = {
    timeline: timeline(thread),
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
  const talk = h(".talk", h(".middle", scroller, parts.composer.element), parts.details.element);
  const element = h("section.thread", { "aria-label": "Thread", "aria-busy": true });

  function toggleDetails() {
    const isExpanded = talk.classList.toggle("with-details");
    toggle.setAttribute("aria-expanded", String(isExpanded));
  }

  /** @param {Pick<Schema["Details"], "status" | "operator">} standing */
  function drawActions({ status, operator }) {
    const isMine = operator === me.name;
    return h(
      ".buttons",
      isMine && button("", () => handBack(thread), "Hand back"),
      isMine && button("", () => thread.act("unclaim"), "Unclaim"),
      status !== "closed" && button("", close, icon("check"), "Close"),
    );
  }

  /** Close the thread. Ask first if that would decline a call or interrupt a colleague. */
  function close() {
    const { approval, operator } = thread.details;
    const warning = approval ? `This declines the call to ${approval.tool}.` : `${operator} is working on it.`;
    if (!approval && [null, me.name].includes(operator)) return thread.act("close");
    ask("Close this thread?", h("p", warning), "Close the thread", () => thread.act("close"));
  }

  async function load() {
    const { steps } = await get(`${path}/steps`, { after: thread.steps.at(-1)?.seq });
    if (loaded && !steps.length) return;
    const isFirst = !loaded || !header.isConnected;
    const details = await get(path);
    if (details.customer_id) thread.past = await get(`${path}/past`);
    loaded = details;
    thread.steps.push(...steps);
    const { status, operator } = loaded;
    if (isFirst) fill(element, header, talk, parts.replay.element).removeAttribute("aria-busy");
    const hadFocus = element.contains(document.activeElement);
    fill(title, customerLabel(thread.details));
    fill(chip, statusChip(thread.details));
    redraw(actions, [{ status, operator }], drawActions);
    stayAtEnd(scroller, () => Object.values(parts).forEach((part) => part.update()));
    // The button that was just pressed may be gone, and on a phone so is the list that led here.
    const lostFocus = document.activeElement === document.body || !document.activeElement?.checkVisibility?.();
    if (lostFocus && (isFirst || hadFocus) && !parts.composer.focus()) title.focus();
  }

  /** @param {unknown} error */
  function showFailure(error) {
    if (isTemporary(error) && loaded) return;
    const toList = h("a", { href: `#/${section}` }, "Back to the list");
    if (element.querySelector(":scope > .empty")) return;
    const why = empty("alert", "This thread cannot be shown", `${messageOf(error)} `, toList);
    fill(element, h("h1.unseen", "Thread"), why).removeAttribute("aria-busy");
  }

  poll(1, signal, load, showFailure);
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
      scroller.scrollTop = scroller.scrollHeight;
    },
  };
}

/** Ask which agent gets the thread. The one that escalated it is offered first. @param {OpenThread} thread */
function handBack(thread) {
  const agents = me.owners.map((name) => option(name, teamLabel(name)));
  const choice = h("select", { name: "to" }, agents);
  const lastAgent = thread.steps.findLast((step) => step.kind === "escalation")?.from;
  if (lastAgent && me.owners.includes(lastAgent)) choice.value = lastAgent;
  const words = h("p.muted", "It answers from the customer's next message on, and knows what you said.");
  ask("Hand back to an agent", [field("Agent", choice), words], "Hand back", ({ to }) => thread.act("release", { to }));
}

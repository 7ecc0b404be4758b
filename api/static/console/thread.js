// One thread, kept live: its header and actions, over either the conversation or its replay.
import { fill, h, redraw, stayAtEnd } from "../common/dom.js";
import { icon, iconButton } from "../common/icons.js";
import { composer } from "./composer.js";
import { details } from "./details.js";
import { ask, button, empty, field, option, statusChip } from "./parts.js";
import { replay } from "./replay.js";
import { get, me, poll, post } from "./session.js";
import { timeline } from "./timeline.js";
import { customer, team } from "./words.js";

export function threadScreen(section, id, signal) {
  const path = `threads/${encodeURIComponent(id)}`;
  /** What the parts of this screen share. */
  const open = {
    id,
    path,
    thread: null,
    steps: [],
    act: (name, body = {}) => post(`${path}/${name}`, { operator: me.name, ...body }),
  };
  const parts = { timeline: timeline(open), composer: composer(open), details: details(open), replay: replay(open) };

  const title = h("h1", { tabindex: -1 });
  const chip = h(".chips");
  const actions = h(".actions");
  const views = {
    conversation: h("a", { href: `#/${section}/${id}` }, "Messages"),
    replay: h("a", { href: `#/${section}/${id}/replay` }, "Replay"),
  };
  const toggle = iconButton("info", "Details", showDetails, { "aria-expanded": false });
  const back = h("a.icon-button.back", { href: `#/${section}`, "aria-label": "Back to the list" }, icon("back"));
  const tabs = h("nav.tabs", { "aria-label": "Views of this thread" }, Object.values(views));
  const header = h("header", h(".who", back, title, chip), tabs, actions, toggle);
  const scroller = h(".scroll", { tabindex: 0 }, parts.timeline.element);
  const talk = h(".talk", h(".middle", scroller, parts.composer.element), parts.details.element);
  const element = h("section.thread", { "aria-label": "Thread", "aria-busy": true });

  function showDetails() {
    toggle.setAttribute("aria-expanded", talk.classList.toggle("with-details"));
  }

  function drawActions({ status, operator }) {
    const isMine = operator === me.name;
    return h(
      ".buttons",
      isMine && button("", () => handBack(open), "Hand back"),
      isMine && button("", () => open.act("unclaim"), "Unclaim"),
      status !== "closed" && button("", close, icon("check"), "Close"),
    );
  }

  function close() {
    const { approval, operator } = open.thread;
    const warning = approval ? `This declines the call to ${approval.tool}.` : `${operator} is working on it.`;
    if (!approval && [null, me.name].includes(operator)) return open.act("close");
    ask("Close this thread?", h("p", warning), "Close the thread", () => open.act("close"));
  }

  async function load() {
    const { steps } = await get(`${path}/steps`, { after: open.steps.at(-1)?.seq });
    if (open.thread && !steps.length) return;
    const isFirst = !open.thread || !header.isConnected;
    open.thread = await get(path);
    open.steps.push(...steps);
    const { status, operator } = open.thread;
    if (isFirst) fill(element, header, talk, parts.replay.element).removeAttribute("aria-busy");
    const hadFocus = element.contains(document.activeElement);
    fill(title, customer(open.thread));
    fill(chip, statusChip(open.thread));
    redraw(actions, [{ status, operator }], drawActions);
    stayAtEnd(scroller, () => Object.values(parts).forEach((part) => part.update()));
    // The button that was just pressed may be gone, and on a phone so is the list that led here.
    const lostFocus = document.activeElement === document.body || !document.activeElement.checkVisibility?.();
    if (lostFocus && (isFirst || hadFocus) && !parts.composer.focus()) title.focus();
  }

  function failed(failure) {
    if (failure.mayPass && open.thread) return;
    const toList = h("a", { href: `#/${section}` }, "Back to the list");
    if (element.querySelector(":scope > .empty")) return;
    const why = empty("alert", "This thread cannot be shown", `${failure.message} `, toList);
    fill(element, h("h1.unseen", "Thread"), why).removeAttribute("aria-busy");
  }

  poll(1, signal, load, failed);
  return {
    element,
    show(view) {
      const isReplay = view === "replay";
      talk.hidden = toggle.hidden = isReplay;
      parts.replay.element.hidden = !isReplay;
      views.replay.setAttribute("aria-current", isReplay && "page");
      views.conversation.setAttribute("aria-current", !isReplay && "page");
      if (open.thread) parts.replay.update();
      scroller.scrollTop = scroller.scrollHeight;
    },
  };
}

function handBack(open) {
  const choice = h(
    "select",
    { name: "to" },
    me.owners.map((name) => option(name, team(name))),
  );
  const last = open.steps.findLast((step) => step.kind === "escalation")?.from;
  if (me.owners.includes(last)) choice.value = last;
  const words = h("p.muted", "It answers from the customer's next message on, and knows what you said.");
  ask("Hand back to an agent", [field("Agent", choice), words], "Hand back", ({ to }) => open.act("release", { to }));
}

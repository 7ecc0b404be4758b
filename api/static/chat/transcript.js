// Draws a conversation: its messages, who took over from whom, and the reply that is being written.
import { avatar, fill, h, redraw } from "../common/dom.js";
import { icon, iconButton } from "../common/icons.js";
import { markdown } from "../common/markdown.js";
import { sourceList } from "../common/sources.js";

/** @typedef {Schema["Message"] | { change: string, seq: number }} LogItem */

/** @type {(message: Schema["Message"]) => message is Schema["Message"] & Reply} */
const isReply = (message) => message.role === "agent" || message.role === "operator";

/**
 * @param {import("./conversation.js").Conversation} conversation
 * @param {Schema["Widget"]} settings
 * @param {Say} say
 * @param {(confirm: boolean) => void} answer It is called when one of a card's buttons is pressed.
 */
export function transcript(conversation, settings, say, answer) {
  const log = h(".log", { role: "log", "aria-label": say("conversation") });
  const unsent = h(".log");
  // It is inert so that a screen reader gets the reply only once, when it is whole.
  const inProgress = h(".log", { inert: true });
  const reader = {
    key: () => conversation.pass?.token,
    helpUrl: settings.help_url,
    closeLabel: say("close"),
    failedLabel: say("article_failed"),
  };

  /** @type {(text: string, footer?: Child) => HTMLElement} */
  const drawOwn = (text, footer) =>
    h(".message.own", h("span.unseen", `${say("you")}: `), h(".bubble.verbatim", { dir: "auto" }, text), footer);

  /** @param {string} words */
  const drawChange = (words) => h(".change", icon("handoff"), h("span", words));

  /** @type {(reply: Reply, footer?: Child) => HTMLElement} */
  function drawReply(reply, footer) {
    const name = say.who(reply);
    const byline = h(".byline", h("b", name), h("span", say(reply.role)));
    const bubble = h(".bubble", markdown(reply.text), sourceList(reply.sources, reader));
    return h(".message", avatar(name, reply.role), h(".said", byline, bubble, footer));
  }

  /** @type {(seq: number, rating: "up" | "down") => HTMLElement} */
  const thumb = (seq, rating) =>
    iconButton(rating, say(rating), () => conversation.rate(seq, rating), { "data-seq": seq, value: rating });

  /** Draw a confirmation as a card. Its summary is plain text. @param {Schema["Confirmation"]} confirmation */
  function drawCard({ id, summary }) {
    const no = h("button", { onclick: () => answer(false) }, say("confirm_no"));
    const yes = h("button.yes", { onclick: () => answer(true) }, say("confirm_yes"));
    const buttons = h("fieldset", { "data-question": id }, no, yes);
    const title = h("b", icon("lock"), say("confirm_title"));
    const card = { role: "group", "aria-label": say("confirm_title") };
    return h(".confirmation", card, title, h("p.verbatim", { dir: "auto" }, summary), buttons);
  }

  /** @param {LogItem} item */
  function draw(item) {
    if ("change" in item) return drawChange(item.change);
    if (isReply(item)) return drawReply(item, h(".thumbs", thumb(item.seq, "up"), thumb(item.seq, "down")));
    if (item.confirmation) return drawCard(item.confirmation);
    if (item.role === "notice") return h(".notice", { dir: "auto" }, icon("person"), h("span", item.text));
    return drawOwn(item.text);
  }

  /** @param {OutboxItem} item */
  function drawUnsent({ body, state }) {
    if (state !== "failed") return drawOwn(body.text, state === "sending" && h("small", say("sending")));
    return drawOwn(body.text, h("button.failed", { onclick: () => conversation.retry() }, say("retry")));
  }

  /**
   * Return the line that goes above a reply from someone new, or null for the same speaker.
   * @type {(from: Reply | null, to: Reply) => string | null}
   */
  function changeOfSpeaker(from, to) {
    if (from?.author === to.author && from.role === to.role) return null;
    const label = from && to.role === "agent" ? "handoff" : "joined";
    return say(label, { from: from && say.who(from), name: say.who(to) });
  }

  /** @type {(speaker: Reply | null) => Child} */
  function drawInProgress(speaker) {
    const { messages, draft, handingTo, turnsRunning, status } = conversation;
    const newest = messages.at(-1);
    // The whole reply may come by the events stream before its last words come by the turn's.
    const isWritten = draft && newest?.role === "agent" && newest.text.startsWith(draft.text);
    if (draft && !isWritten) {
      /** @type {Reply} */
      const reply = { ...draft, role: "agent" };
      const change = changeOfSpeaker(speaker, reply);
      return [change && drawChange(change), drawReply(reply)];
    }
    if (!turnsRunning || status !== "open") return null;
    const words = handingTo ? say("handing_over", { name: say.who({ author: handingTo }) }) : say("writing");
    return h(".writing", h("i"), h("i"), h("i"), h("span", words));
  }

  function update() {
    /** @type {LogItem[]} */
    const items = [];
    let speaker = null;
    for (const message of conversation.messages) {
      if (isReply(message)) {
        const change = changeOfSpeaker(speaker, message);
        if (change) items.push({ change, seq: message.seq });
        speaker = message;
      }
      items.push(message);
    }
    redraw(log, items, draw);
    redraw(unsent, conversation.outbox, drawUnsent);
    for (const button of log.querySelectorAll("button")) {
      const { seq } = button.dataset;
      if (seq) button.setAttribute("aria-pressed", String(conversation.ratings[seq] === button.value));
    }
    for (const buttons of log.querySelectorAll("fieldset")) {
      buttons.hidden = buttons.dataset.question !== conversation.openQuestion;
      buttons.disabled = conversation.isPressing;
    }
    fill(inProgress, drawInProgress(speaker));
  }

  return { elements: [log, unsent, inProgress], update };
}

// Draws a conversation: its messages, who took over from whom, and the reply that is being written.
import { avatar, fill, h, redraw } from "../common/dom.js";
import { fileList } from "../common/files.js";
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
 * @param {FileSource} fileSource
 * @param {() => void} moveFocus It is called when a button is about to go.
 */
export function transcript(conversation, settings, say, fileSource, moveFocus) {
  /** The seq of the divider above which the customer has asked to see. @type {number | undefined} */
  let unfolded;
  const lastDivider = () => conversation.thread.messages.findLast(({ divider }) => divider)?.seq;
  const showsEarlier = () => unfolded !== undefined && unfolded === lastDivider();
  const earlierButton = h("button.earlier", say("earlier"));
  earlierButton.addEventListener("click", () => {
    unfolded = lastDivider();
    conversation.changed();
    moveFocus();
  });
  const log = h(".log", { role: "log", "aria-label": say("conversation") });
  const unsent = h(".log");
  // It is inert so that a screen reader gets the reply only once, when it is whole.
  const inProgress = h(".log", { inert: true });
  const reader = {
    key: () => conversation.thread.token,
    helpUrl: settings.help_url,
    closeLabel: say("close"),
    failedLabel: say("article_failed"),
  };

  /** @param {boolean} confirm */
  function answer(confirm) {
    conversation.confirm(confirm);
    moveFocus();
  }

  /** @type {(text: string, files?: Schema["Attachment"][], footer?: Child) => HTMLElement} */
  function drawOwn(text, files, footer) {
    const bubble = text.trim() && h(".bubble.verbatim", { dir: "auto" }, text);
    return h(".message.own", h("span.unseen", `${say("you")}: `), bubble, fileList(files, fileSource), footer);
  }

  /** @param {string} words */
  const drawChange = (words) => h(".change", icon("handoff"), h("span", words));

  /** @type {(reply: Reply, footer?: Child) => HTMLElement} */
  function drawReply(reply, footer) {
    const name = say.who(reply);
    const byline = h(".byline", h("b", name), h("span", say(reply.role)));
    const bubble = reply.text.trim() && h(".bubble", markdown(reply.text), sourceList(reply.sources, reader));
    const files = fileList(reply.attachments, fileSource);
    return h(".message", avatar(name, reply.role), h(".said", byline, bubble, files, footer));
  }

  /** @type {(seq: number, rating: "up" | "down") => HTMLElement} */
  const thumb = (seq, rating) =>
    iconButton(rating, say(rating), () => conversation.rate(seq, rating), { "data-seq": seq, value: rating });

  /** @param {number} seq */
  const thumbs = (seq) => h(".thumbs", thumb(seq, "up"), thumb(seq, "down"));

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
    if (isReply(item)) return drawReply(item, thumbs(item.seq));
    if (item.confirmation) return drawCard(item.confirmation);
    if (item.divider) return h(".change", h("span", item.text));
    if (item.asks_rating) return h(".ending", { dir: "auto" }, item.text, h("b", item.asks_rating), thumbs(item.seq));
    if (item.role === "notice") return h(".notice", { dir: "auto" }, icon("person"), h("span", item.text));
    return drawOwn(item.text, item.attachments);
  }

  /** @param {OutboxItem} item */
  function drawUnsent({ body, files, state }) {
    if (state !== "failed") return drawOwn(body.text, files, state === "sending" && h("small", say("sending")));
    return drawOwn(body.text, files, h("button.failed", { onclick: () => conversation.retry() }, say("retry")));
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
    const { messages, draft, handingTo, isWriting } = conversation.thread;
    const newest = messages.at(-1);
    // The whole reply may come by the events stream before its last words come by the turn's.
    const isWritten = draft && newest?.role === "agent" && newest.text.startsWith(draft.text);
    if (draft && !isWritten) {
      /** @type {Reply} */
      const reply = { ...draft, role: "agent" };
      const change = changeOfSpeaker(speaker, reply);
      return [change && drawChange(change), drawReply(reply)];
    }
    if (!isWriting) return null;
    const words = handingTo ? say("handing_over", { name: say.who({ author: handingTo }) }) : say("writing");
    return h(".writing", h("i"), h("i"), h("i"), h("span", words));
  }

  function update() {
    const { thread } = conversation;
    earlierButton.hidden = !lastDivider() || showsEarlier();
    /** @type {LogItem[]} */
    const items = [];
    let speaker = null;
    for (const message of showsEarlier() ? thread.messages : thread.latestConversation) {
      if (message.divider) speaker = null;
      if (isReply(message)) {
        const change = changeOfSpeaker(speaker, message);
        if (change) items.push({ change, seq: message.seq });
        speaker = message;
      }
      items.push(message);
    }
    redraw(log, items, draw);
    redraw(unsent, thread.unsent.outbox, drawUnsent);
    for (const button of log.querySelectorAll("button")) {
      const { seq } = button.dataset;
      if (seq) button.setAttribute("aria-pressed", String(thread.ratings[seq] === button.value));
    }
    for (const buttons of log.querySelectorAll("fieldset")) {
      buttons.hidden = buttons.dataset.question !== thread.openQuestion;
      buttons.disabled = thread.isPressing;
    }
    fill(inProgress, drawInProgress(speaker));
  }

  /** Return the elements of the replies since the customer's last stored message. */
  function latestReplies() {
    const drawn = [log, inProgress].flatMap((part) => [...part.querySelectorAll(".message")]);
    const lastOwn = drawn.findLastIndex((message) => message.matches(".own"));
    return /** @type {HTMLElement[]} */ (drawn.slice(lastOwn + 1));
  }

  return { elements: [log, unsent, inProgress], earlierButton, showsEarlier, latestReplies, update };
}

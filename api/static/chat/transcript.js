// Draws a conversation: its messages, who took over from whom, and the reply that is being written.
import { avatar, fill, h, redraw } from "../common/dom.js";
import { icon, iconButton } from "../common/icons.js";
import { markdown } from "../common/markdown.js";
import { sourceList } from "../common/sources.js";

export function transcript(conversation, desk, say) {
  const log = h(".log", { role: "log", "aria-label": say("conversation") });
  const unsent = h(".log");
  const ahead = h(".log", { inert: true }); // a screen reader gets the reply once, when it is whole
  const key = () => conversation.pass?.token;
  const reader = { key, helpUrl: desk.help_url, close: say("close"), failed: say("article_failed") };

  const own = (text, footer) =>
    h(".message.own", h("span.unseen", `${say("you")}: `), h(".bubble.verbatim", { dir: "auto" }, text), footer);

  function theirs(message, ...footer) {
    const name = say.who(message);
    const byline = h(".byline", h("b", name), h("span", say(message.role)));
    const bubble = h(".bubble", markdown(message.text), sourceList(message.sources, reader));
    return h(".message", avatar(name, message.role), h(".said", byline, bubble, footer));
  }

  function thumbs(seq) {
    const thumb = (rating) =>
      iconButton(rating, say(rating), () => conversation.rate(seq, rating), { "data-seq": seq, value: rating });
    return h(".thumbs", thumb("up"), thumb("down"));
  }

  function draw(item) {
    if (item.change) return h(".change", icon("handoff"), h("span", item.change));
    if (item.role === "notice") return h(".notice", { dir: "auto" }, icon("person"), h("span", item.text));
    return item.role === "customer" ? own(item.text) : theirs(item, thumbs(item.seq));
  }

  function drawUnsent({ body, state }) {
    const again = h("button.failed", { onclick: () => conversation.retry() }, say("retry"));
    return own(body.text, state === "failed" ? again : state === "sending" && h("small", say("sending")));
  }

  /** The line that goes above a reply from someone new. */
  function change(from, to) {
    if (from?.author === to.author && from.role === to.role) return null;
    return say(from && to.role === "agent" ? "handoff" : "joined", { from: from && say.who(from), name: say.who(to) });
  }

  function update() {
    const { messages, outbox, draft, handingTo, turns, ratings, status } = conversation;
    const items = [];
    let speaker = null;
    for (const message of messages) {
      if (message.role === "agent" || message.role === "operator") {
        const line = change(speaker, message);
        if (line) items.push({ change: line, seq: message.seq });
        speaker = message;
      }
      items.push(message);
    }
    redraw(log, items, draw);
    redraw(unsent, outbox, drawUnsent);
    for (const thumb of log.querySelectorAll(".thumbs button")) {
      thumb.setAttribute("aria-pressed", ratings[thumb.dataset.seq] === thumb.value);
    }

    // The whole reply may come by the events stream before its last words come by the turn's.
    const isWritten = draft && messages.at(-1)?.role === "agent" && messages.at(-1).text.startsWith(draft.text);
    if (draft && !isWritten) {
      const reply = { ...draft, role: "agent" };
      const line = change(speaker, reply);
      fill(ahead, line && draw({ change: line }), theirs(reply));
    } else if (turns && status === "open") {
      const words = handingTo ? say("handing_over", { name: say.who({ author: handingTo }) }) : say("writing");
      fill(ahead, h(".writing", h("i"), h("i"), h("i"), h("span", words)));
    } else {
      fill(ahead);
    }
  }

  return { elements: [log, unsent, ahead], update };
}

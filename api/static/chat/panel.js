// The chat itself, on its own page and in the widget: a header, the transcript, and a box to write in.
import { h, isAtEnd, redraw, setText } from "../common/dom.js";
import { Failure, getJson, isTemporary, pause } from "../common/http.js";
import { icon, iconButton } from "../common/icons.js";
import { accessFor } from "./access.js";
import { composer } from "./composer.js";
import { Conversation } from "./conversation.js";
import { labels } from "./labels.js";
import { transcript } from "./transcript.js";

/**
 * Make the chat. With `onClose`, its header has a button that closes it.
 * @param {ChatOptions} options
 * @param {() => void} [onClose]
 */
export async function chatPanel(options, onClose) {
  const settings = await loadSettings();
  const ownLabels = JSON.parse(options.labels ?? "{}");
  const say = labels(settings.greeting ? { greeting: settings.greeting } : {}, settings.labels, ownLabels);
  const conversation = new Conversation(accessFor(options, settings), settings.share_page);
  /** @type {FileSource} */
  const fileSource = {
    say,
    read: (address) => conversation.thread.call(`attachments/${address}`),
    onFailure: (error) => conversation.show(fileProblem(error)),
  };
  const box = composer(conversation, fileSource, say, send);
  const shown = transcript(conversation, settings, say, fileSource, () => box.input.focus());

  const status = h("p.status", { role: "status" });
  const restart = iconButton("plus", say("restart"), () => {
    conversation.ask("restart");
    box.input.focus();
  });
  const close = onClose && iconButton("close", say("close"), onClose);
  const title = h(".title", h(onClose ? "h2" : "h1", settings.name), status);

  /** @param {string} text */
  const suggestion = (text) => h("button", { onclick: () => send(text) }, h("span", text), icon("next"));
  const suggestions = h(".suggestions");
  const greeting = h("p.greeting", { dir: "auto" }, say("greeting"));
  const scroller = h(".scroller", { tabindex: 0 }, shown.earlierButton, greeting, shown.elements, suggestions);
  const problem = h("p.problem", { role: "alert" });
  const tryAgain = h("button.again", { onclick: () => conversation.resume(true) }, say("try_again"));

  /** @type {Conversation["send"]} */
  function send(text, more) {
    conversation.send(text, more);
    scroller.scrollTop = scroller.scrollHeight;
    box.input.focus();
  }

  function update() {
    const { thread } = conversation;
    const messages = thread.latestConversation;
    const { outbox } = thread.unsent;
    const sent = messages.filter(({ role }) => role === "customer").map(({ text }) => text);
    const asked = [...sent, ...outbox.map(({ body }) => body.text)];
    const hasBegun = messages.length + outbox.length > 0;
    const isBusy = thread.isWriting || outbox.length > 0;
    const isWithAgent = ["open", "closed"].includes(thread.status);
    const shownStatus = hasBegun || !isWithAgent ? thread.status : "open";
    const shownProblem = conversation.problem ?? (thread.isOffline ? "offline" : null);
    element.dataset.status = shownStatus;
    element.classList.toggle("begun", hasBegun || shown.showsEarlier());
    setText(status, say(`status_${shownStatus}`));
    setText(problem, shownProblem ? say(shownProblem) : "");
    tryAgain.hidden = !(conversation.isLockedOut && (options.tokenUrl || conversation.access.begin));
    restart.hidden = !(hasBegun && isWithAgent);
    restart.disabled = isBusy;
    // The questions that are left stay on offer until the customer writes one of their own.
    const isBrowsing = asked.every((text) => settings.suggestions.includes(text));
    const unasked = isBrowsing ? settings.suggestions.filter((text) => !asked.includes(text)) : [];
    const offered = messages.at(-1)?.choices ?? unasked;
    const isAsked = Boolean(thread.openQuestion || messages.at(-1)?.asks_rating);
    const isHeld = !isWithAgent && offered === unasked;
    suggestions.hidden = conversation.isLockedOut || offered.length === 0 || isHeld || isBusy || isAsked;
    element.classList.toggle("offering", offered !== unasked && !suggestions.hidden);
    redraw(suggestions, offered, suggestion);
    shown.update();
    box.update();
  }

  /** Scroll down as far as keeps the start of the first unread reply in sight. @param {Element[]} read */
  function scrollOn(read) {
    const hasWritten = conversation.thread.unsent.outbox.length > 0;
    // The last reply counts as unread while its start is in sight, since suggestions may come a moment after it.
    /** @param {HTMLElement} reply */
    const isBeingRead = (reply) => !hasWritten && !reply.nextSibling && reply.offsetTop >= scroller.scrollTop;
    const unread = shown.latestReplies().find((reply) => !read.includes(reply) || isBeingRead(reply));
    const top = unread ? unread.offsetTop - 12 : scroller.scrollHeight;
    scroller.scrollTop = Math.max(scroller.scrollTop, top);
  }

  const header = h(".header", h("span.mark", icon("chat")), title, restart, close);
  const element = h("section.chat", { "aria-label": settings.name }, header, scroller, problem, tryAgain, box.element);
  box.tray.watch(element);
  // A burst of changes is drawn only once.
  let isDue = false;
  conversation.addEventListener("change", () => {
    if (document.hidden) return update(); // Frames stop in a hidden tab, which must not keep another's words.
    if (isDue) return;
    isDue = true;
    requestAnimationFrame(() => {
      isDue = false;
      const wasAtEnd = isAtEnd(scroller);
      const read = shown.latestReplies();
      const heightBefore = scroller.scrollHeight - scroller.clientHeight;
      update();
      if (wasAtEnd && scroller.scrollHeight - scroller.clientHeight !== heightBefore) scrollOn(read);
    });
  });
  update();

  /** Take up the thread, and put the cursor in the box. */
  function enter() {
    conversation.resume(true);
    scrollOn(shown.latestReplies().slice(0, -1));
    (box.element.hidden ? scroller : box.input).focus();
  }

  return { element, conversation, settings, say, enter };
}

/** @type {(error: unknown) => Label} */
function fileProblem(error) {
  if (!(error instanceof Failure) || error.status === 413) return "too_large";
  return error.retryAfterSeconds > 60 ? "files_over_budget" : "file_failed";
}

async function loadSettings() {
  for (let tries = 1; ; tries++) {
    try {
      return await getJson("v1/widget");
    } catch (error) {
      if (!isTemporary(error) || tries === 4) throw error;
      await pause(500 * tries);
    }
  }
}

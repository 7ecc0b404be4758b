// The chat itself, on its own page and in the widget: a header, the transcript, and a box to write in.
import { h, redraw, stayAtEnd, submitOnEnter } from "../common/dom.js";
import { getJson, isTemporary, pause } from "../common/http.js";
import { icon, iconButton } from "../common/icons.js";
import { accessFor } from "./access.js";
import { Conversation } from "./conversation.js";
import { labels } from "./labels.js";
import { transcript } from "./transcript.js";

const MAX_CHARS = 32_000;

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
  const shown = transcript(conversation, settings, say, (confirm) => {
    conversation.confirm(confirm);
    input.focus(); // The button is about to go.
  });

  const status = h("p.status", { role: "status" });
  const restart = iconButton("plus", say("restart"), () => {
    conversation.restart();
    input.focus();
  });
  const close = onClose && iconButton("close", say("close"), onClose);
  const title = h(".title", h(onClose ? "h2" : "h1", settings.name), status);

  /** @param {string} text */
  const suggestion = (text) => h("button", { onclick: () => send(text) }, h("span", text), icon("next"));
  const suggestions = h(".suggestions");
  const greeting = h("p.greeting", { dir: "auto" }, say("greeting"));
  const scroller = h(".scroller", { tabindex: 0 }, greeting, shown.elements, suggestions);

  const problem = h("p.problem", { role: "alert" });
  const field = { "aria-label": say("message"), placeholder: say("placeholder"), rows: 1, dir: "auto" };
  const input = h("textarea", { ...field, onkeydown: submitOnEnter });
  input.addEventListener("input", () => input.setCustomValidity(""));
  const askPerson = () => send(say("person_request"), true);
  const person = h("button.person", { type: "button", onclick: askPerson }, icon("person"), say("ask_person"));
  const sendButton = h("button.send", { "aria-label": say("send") }, icon("send"));
  const form = h("form.composer", { onsubmit }, input, h(".tools", person, sendButton));

  /** @param {string} text */
  function send(text, human = false) {
    conversation.send(text, human);
    scroller.scrollTop = scroller.scrollHeight;
    input.focus();
  }

  /** @param {Event} event */
  function onsubmit(event) {
    event.preventDefault();
    const text = input.value.trim();
    input.setCustomValidity([...text].length > MAX_CHARS ? say("too_long") : "");
    if (!text || !input.reportValidity()) return;
    input.value = "";
    send(text);
  }

  function update() {
    const { messages, outbox, access } = conversation;
    const sent = messages.filter(({ role }) => role === "customer").map(({ text }) => text);
    const asked = [...sent, ...outbox.map(({ body }) => body.text)];
    const hasBegun = asked.length > 0;
    const isWithAgent = ["open", "closed"].includes(conversation.status);
    const isAskingForPerson = outbox.some(({ body }) => body.human);
    element.dataset.status = conversation.status;
    element.classList.toggle("begun", hasBegun);
    setText(status, say(`status_${conversation.status}`));
    setText(problem, conversation.problem ? say(conversation.problem) : "");
    restart.hidden = !(hasBegun && isWithAgent && access.canRestart);
    form.hidden = Boolean(access.isRefused?.());
    person.hidden = isAskingForPerson || !isWithAgent;
    // The questions that are left stay on offer until the customer writes one of their own.
    const isBrowsing = asked.every((text) => settings.suggestions.includes(text));
    const isBusy = conversation.turnsRunning > 0 || outbox.length > 0;
    const isAsked = Boolean(conversation.openQuestion);
    const unasked = isBrowsing ? settings.suggestions.filter((text) => !asked.includes(text)) : [];
    const offered = messages.at(-1)?.choices ?? unasked;
    suggestions.hidden = form.hidden || offered.length === 0 || !isWithAgent || isBusy || isAsked;
    element.classList.toggle("offering", offered !== unasked && !suggestions.hidden);
    redraw(suggestions, offered, suggestion);
    shown.update();
  }

  const header = h(".header", h("span.mark", icon("chat")), title, restart, close);
  const element = h("section.chat", { "aria-label": settings.name }, header, scroller, problem, form);
  // A burst of changes is drawn only once.
  let isDue = false;
  conversation.addEventListener("change", () => {
    if (isDue) return;
    isDue = true;
    requestAnimationFrame(() => {
      isDue = false;
      stayAtEnd(scroller, update);
    });
  });
  update();

  /** Take up the thread, and put the cursor in the box. */
  function enter() {
    conversation.resume(true);
    scroller.scrollTop = scroller.scrollHeight;
    input.focus();
  }

  return { element, conversation, settings, say, enter };
}

/**
 * Set the text only if it differs, because a live region speaks whenever its text is set.
 * @type {(element: Element, text: string) => void}
 */
function setText(element, text) {
  if (element.textContent !== text) element.textContent = text;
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

// The chat itself, on its own page and in the widget: a header, the transcript, and a box to write in.
import { h, redraw, sendsOnEnter, stayAtEnd } from "../common/dom.js";
import { json, pause } from "../common/http.js";
import { icon, iconButton } from "../common/icons.js";
import { accessFor } from "./access.js";
import { Conversation } from "./conversation.js";
import { labels } from "./labels.js";
import { transcript } from "./transcript.js";

const MAX_CHARS = 32_000;

/** `options` are the script tag's. With `onClose`, the header has a button for it. */
export async function chatPanel(options, onClose) {
  const desk = await deskSettings();
  const say = labels(desk.greeting && { greeting: desk.greeting }, desk.labels, JSON.parse(options.labels ?? "{}"));
  const conversation = new Conversation(accessFor(options, desk));
  const shown = transcript(conversation, desk, say);

  const status = h("p.status", { role: "status" });
  const restart = iconButton("plus", say("restart"), () => {
    conversation.restart();
    input.focus();
  });
  const close = onClose && iconButton("close", say("close"), onClose);
  const title = h(".title", h(onClose ? "h2" : "h1", desk.name), status);

  const suggestion = (text) => h("button", { onclick: () => send(text) }, h("span", text), icon("next"));
  const suggestions = h(".suggestions");
  const greeting = h("p.greeting", { dir: "auto" }, say("greeting"));
  const scroller = h(".scroller", { tabindex: 0 }, greeting, shown.elements, suggestions);

  const problem = h("p.problem", { role: "alert" });
  const field = { "aria-label": say("message"), placeholder: say("placeholder"), rows: 1, dir: "auto" };
  const input = h("textarea", { ...field, onkeydown: sendsOnEnter, oninput: () => input.setCustomValidity("") });
  const askPerson = () => send(say("person_request"), true);
  const person = h("button.person", { type: "button", onclick: askPerson }, icon("person"), say("ask_person"));
  const sendButton = h("button.send", { "aria-label": say("send") }, icon("send"));
  const form = h("form.composer", { onsubmit }, input, h(".tools", person, sendButton));

  function send(text, human) {
    conversation.send(text, human);
    scroller.scrollTop = scroller.scrollHeight;
    input.focus();
  }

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
    const asked = [...messages.filter(({ role }) => role === "customer"), ...outbox.map(({ body }) => body)];
    const hasBegun = asked.length > 0;
    const isWithAgent = ["open", "closed"].includes(conversation.status);
    const isAsking = outbox.some(({ body }) => body.human);
    element.dataset.status = conversation.status;
    element.classList.toggle("begun", hasBegun);
    setText(status, say(`status_${conversation.status}`));
    setText(problem, conversation.problem ? say(conversation.problem) : "");
    restart.hidden = !(hasBegun && isWithAgent && access.canRestart);
    form.hidden = Boolean(access.isRefused?.());
    person.hidden = isAsking || !isWithAgent;
    // The questions that are left stay on offer until the customer writes one of their own.
    const isBrowsing = asked.every(({ text }) => desk.suggestions.includes(text));
    suggestions.hidden = form.hidden || !isBrowsing || !isWithAgent || conversation.turns + outbox.length > 0;
    redraw(
      suggestions,
      desk.suggestions.filter((offer) => !asked.some(({ text }) => text === offer)),
      suggestion,
    );
    shown.update();
  }

  const header = h(".header", h("span.mark", icon("chat")), title, restart, close);
  const element = h("section.chat", { "aria-label": desk.name }, header, scroller, problem, form);
  let isDue = false; // a burst of changes is drawn once
  conversation.addEventListener("change", () => {
    if (isDue) return;
    isDue = true;
    requestAnimationFrame(() => {
      isDue = false;
      stayAtEnd(scroller, update);
    });
  });
  update();

  function enter() {
    conversation.resume(true);
    scroller.scrollTop = scroller.scrollHeight;
    input.focus();
  }

  return { element, conversation, desk, say, enter };
}

/** A live region speaks whenever its text is set, even to the same words. */
function setText(element, text) {
  if (element.textContent !== text) element.textContent = text;
}

async function deskSettings() {
  for (let tries = 1; ; tries++) {
    try {
      return await json("v1/widget");
    } catch (failure) {
      if (!failure.mayPass || tries === 4) throw failure;
      await pause(500 * tries);
    }
  }
}

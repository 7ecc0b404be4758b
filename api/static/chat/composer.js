// The box that a customer writes in, with their files and the buttons for a person.
import { h, submitOnEnter } from "../common/dom.js";
import { fileTray } from "../common/files.js";
import { icon } from "../common/icons.js";

const MAX_CHARS = 32_000;

/**
 * @param {import("./conversation.js").Conversation} conversation
 * @param {FileSource} fileSource
 * @param {Say} say
 * @param {import("./conversation.js").Conversation["send"]} send
 */
export function composer(conversation, fileSource, say, send) {
  const field = { "aria-label": say("message"), placeholder: say("placeholder"), rows: 1, dir: "auto" };
  const input = h("textarea", { ...field, onkeydown: submitOnEnter });
  input.addEventListener("input", () => {
    input.setCustomValidity("");
    conversation.type(input.value);
  });
  const tray = fileTray(fileSource, {
    files: () => conversation.thread.unsent.files,
    upload: (form) => conversation.upload(form),
    remove(id) {
      const { unsent } = conversation.thread;
      unsent.files = unsent.files.filter((file) => file.id !== id);
      conversation.show(null);
      input.focus();
    },
  });

  /** @type {(picture: IconName, label: Label, work: () => unknown) => HTMLElement} */
  function tool(picture, label, work) {
    /** @param {MouseEvent} event */
    function onclick(event) {
      if (event.detail > 1) return; // The two buttons share one place, so a double click would press both.
      work();
      input.focus(); // The button is about to go.
    }
    return h("button.person", { type: "button", onclick }, icon(picture), say(label));
  }
  const person = tool("person", "ask_person", () => send(say("person_request"), { human: true }));
  const withdraw = tool("close", "withdraw", () => conversation.ask("withdraw"));
  const sendButton = h("button.send", { "aria-label": say("send") }, icon("send"));
  const tools = h(".tools", tray.button, tray.picker, person, withdraw, sendButton);
  const element = h("form.composer", { onsubmit }, tray.element, input, tools);

  /** @param {Event} event */
  async function onsubmit(event) {
    event.preventDefault();
    const { unsent } = conversation.thread;
    if (!(await tray.allArrive()) || unsent !== conversation.thread.unsent) return;
    const text = input.value.trim();
    const { files } = unsent;
    input.setCustomValidity([...text].length > MAX_CHARS ? say("too_long") : "");
    if (!(text || files.length) || !input.reportValidity()) return;
    input.value = "";
    Object.assign(unsent, { typed: "", files: [] });
    send(text, { files });
  }

  function update() {
    const { status, standing, unsent } = conversation.thread;
    if (input.value !== unsent.typed) input.value = unsent.typed;
    element.hidden = conversation.isLockedOut;
    person.hidden = !["open", "closed"].includes(status) || unsent.outbox.some(({ body }) => body.human);
    withdraw.hidden = !standing?.can_withdraw;
    tray.update();
  }

  return { element, input, tray, update };
}

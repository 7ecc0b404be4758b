// The box under a conversation, for replies and private notes. All that it shows is the thread's stored draft.
import { fill, h, submitOnEnter } from "../common/dom.js";
import { fileTray } from "../common/files.js";
import { newMessageId } from "../common/http.js";
import { icon } from "../common/icons.js";
import { changeDraft, draftOn } from "./drafts.js";
import { withKey } from "./keys.js";
import { action, button, toast } from "./parts.js";
import { pickSavedReply } from "./saved_replies.js";
import { me, post, request } from "./session.js";

/**
 * The ways to write on a thread. Each is named after the route that it posts to.
 * @type {Record<WritingMode, { tab: string, key: string, label: string, send: string }>}
 */
const MODES = {
  reply: { tab: "Reply", key: "r", label: "Reply to the customer", send: "Send" },
  comments: { tab: "Private note", key: "n", label: "A note that only operators see", send: "Add note" },
  chat: { tab: "As the customer", key: "a", label: "Write as the customer", send: "Send" },
};

/** @param {OpenThread} thread */
export function composer(thread) {
  const currentMode = () => draftOn(thread.id).mode ?? (thread.details.parent ? "chat" : "reply");
  const tabs = Object.entries(MODES).map(([name, { tab, key }]) => {
    const onclick = () => choose(/** @type {WritingMode} */ (name));
    return withKey(key, h("button", { type: "button", value: name, onclick }, tab));
  });
  const input = h("textarea", { rows: 2, dir: "auto", onkeydown });
  input.addEventListener("input", () => changeDraft(thread.id, ({ texts }) => (texts[currentMode()] = input.value)));
  const tray = fileTray(thread.files, {
    files: () => draftOn(thread.id).files,
    async upload(form) {
      const file = await (await request(`${thread.path}/attachments`, { body: form, timeoutMs: 300_000 })).json();
      change(({ files }) => files.push(file));
    },
    remove: (id) => change((draft) => (draft.files = draft.files.filter((file) => file.id !== id))),
  });
  const hasSavedReplies = Object.keys(me.saved_replies).length > 0;
  const replyTools = h(
    ".reply-tools",
    tray.button,
    tray.picker,
    hasSavedReplies && button(".quiet", () => pickSavedReply(addToReply), icon("article"), h("span", "Saved replies")),
    withKey("s", button(".quiet", suggest, icon("spark"), h("span", "Suggest a reply"))),
  );
  const sendButton = h("button.button.primary");
  const parts = [h(".modes", tabs), input, tray.element, h(".buttons", replyTools, sendButton)];
  const element = h("form.composer", { onsubmit: action(send) }, parts);

  /** @param {(draft: OperatorsDraft) => unknown} edit */
  function change(edit) {
    changeDraft(thread.id, edit);
    update();
  }

  /** @param {WritingMode} mode */
  function choose(mode) {
    change((draft) => (draft.mode = mode));
    input.focus();
  }

  /** @param {KeyboardEvent} event */
  function onkeydown(event) {
    if (event.key === "/" && !input.value && hasSavedReplies && currentMode() === "reply") {
      event.preventDefault();
      pickSavedReply(addToReply);
    }
    submitOnEnter(event);
  }

  /** @param {string} text */
  function addToReply(text) {
    change(({ texts }) => (texts.reply = [texts.reply, text].filter(Boolean).join("\n\n")));
    input.focus();
  }

  async function suggest() {
    const { text, problem } = await post(`${thread.path}/suggestion`, {});
    const instead = text ? "This draft is the built-in engine's." : "There is no draft.";
    if (problem) toast(`The chat model failed: ${problem.replace(/\.$/, "")}. ${instead}`, "bad");
    else if (!text) toast("The agents have nothing to suggest for this one.", "bad");
    if (text) addToReply(text);
  }

  async function send() {
    const mode = currentMode();
    if (mode === "reply" && !(await tray.allArrive())) return;
    const { texts, files, attempt: last } = draftOn(thread.id);
    const text = texts[mode] ?? "";
    const attachments = mode === "reply" ? files.map(({ id }) => id) : [];
    if (!text.trim() && !attachments.length) return;
    // An attempt whose answer was lost may have been stored, so the same words go again under the same id.
    const isRepeat = last?.mode === mode && last.text === text && String(last.attachments) === String(attachments);
    const attempt = { mode, text, attachments, message_id: isRepeat ? last.message_id : newMessageId() };
    changeDraft(thread.id, (draft) => (draft.attempt = attempt));
    const body = { text, message_id: attempt.message_id };
    if (mode === "chat") await post(`${thread.path}/chat`, body);
    else await thread.act(mode, mode === "reply" ? { ...body, attachments } : body);
    change((draft) => draft.attempt?.message_id === attempt.message_id && clearSent(draft));
  }

  /** Clear the draft of an attempt that the thread shows to have arrived, even if its answer never did. */
  function clearIfStored() {
    const id = draftOn(thread.id).attempt?.message_id;
    if (id && thread.steps.some((step) => "message_id" in step && step.message_id === id)) {
      changeDraft(thread.id, clearSent);
    }
  }

  function update() {
    clearIfStored();
    const { operator, parent } = thread.details;
    const mode = currentMode();
    const isLocked = mode === "reply" && operator !== me.name;
    for (const tab of tabs) {
      tab.setAttribute("aria-pressed", String(tab.value === mode));
      tab.hidden = tab.value === "chat" && !parent;
    }
    const text = draftOn(thread.id).texts[mode] ?? "";
    if (input.value !== text) input.value = text;
    input.setAttribute("aria-label", MODES[mode].label);
    input.placeholder = `${MODES[mode].label}…`;
    input.disabled = isLocked;
    sendButton.disabled = isLocked;
    replyTools.hidden = mode !== "reply";
    tray.element.hidden = mode !== "reply" || isLocked;
    tray.update();
    element.dataset.mode = mode;
    element.classList.toggle("locked", isLocked);
    fill(sendButton, MODES[mode].send);
  }

  /** Focus the box, and say whether that worked. */
  function focus() {
    input.focus();
    return document.activeElement === input;
  }

  return { element, update, focus, takeFilesFrom: tray.watch };
}

/** Take what was sent out of a draft. Whatever was typed in the meantime stays. @param {OperatorsDraft} draft */
function clearSent(draft) {
  if (!draft.attempt) return;
  const { mode, text, attachments } = draft.attempt;
  draft.texts[mode] = draft.texts[mode]?.replace(text, "");
  draft.files = draft.files.filter(({ id }) => !attachments.includes(id));
  delete draft.attempt;
}

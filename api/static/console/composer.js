// Under the conversation: what the thread needs from an operator now, and the box for replies and private notes.
import { fill, h, redraw, sendsOnEnter } from "../common/dom.js";
import { icon } from "../common/icons.js";
import { action, ask, button, toast } from "./parts.js";
import { me, post } from "./session.js";
import { pretty, reason, team } from "./words.js";

const MODES = {
  reply: { tab: "Reply", label: "Reply to the customer", send: "Send" },
  comments: { tab: "Private note", label: "A note that only operators see", send: "Add note" },
  chat: { tab: "As the customer", label: "Write as the customer", send: "Send" },
};

/** By thread and mode, so that looking at another thread loses nothing. */
export const drafts = new Map();

export function composer(open) {
  let mode = null;
  const draftKey = () => `${open.id} ${mode}`;
  const need = h("div");
  const tab = (name) => h("button", { type: "button", value: name, onclick: () => choose(name) }, MODES[name].tab);
  const tabs = Object.keys(MODES).map(tab);
  const oninput = () => drafts.set(draftKey(), input.value);
  const input = h("textarea", { rows: 2, dir: "auto", onkeydown: sendsOnEnter, oninput });
  const suggestButton = button(".quiet", suggest, icon("spark"), "Suggest a reply");
  const sendButton = h("button.button.primary");
  const form = h(
    "form.composer",
    { onsubmit: action(send) },
    h(".modes", tabs),
    input,
    h(".buttons", suggestButton, sendButton),
  );

  function choose(name) {
    mode = name;
    update();
    input.focus();
  }

  function write(key, text) {
    drafts.set(key, text);
    update();
  }

  async function send() {
    const [key, text] = [draftKey(), input.value];
    if (!text.trim()) return;
    await (mode === "chat" ? post(`${open.path}/chat`, { text }) : open.act(mode, { text }));
    write(key, drafts.get(key).replace(text, "")); // what was typed meanwhile stays
  }

  async function suggest() {
    const key = draftKey();
    const { text } = await post(`${open.path}/suggestion`, {});
    if (!text) return toast("The agents have nothing to suggest for this one.", "bad");
    write(key, [drafts.get(key), text].filter(Boolean).join("\n\n"));
    input.focus();
  }

  function update() {
    const { status, operator, owner, approval, escalation, parent } = open.thread;
    mode ??= parent ? "chat" : "reply";
    const isLocked = mode === "reply" && operator !== me.name;
    redraw(need, [{ status, operator, owner, approval, escalation, parent }], (thread) => needOf(thread, open));
    for (const tab of tabs) {
      tab.setAttribute("aria-pressed", tab.value === mode);
      tab.hidden = tab.value === "chat" && !parent;
    }
    const text = drafts.get(draftKey()) ?? "";
    if (input.value !== text) input.value = text;
    input.setAttribute("aria-label", MODES[mode].label);
    input.placeholder = isLocked ? "Only the operator who holds a thread can reply" : `${MODES[mode].label}…`;
    input.disabled = sendButton.disabled = isLocked;
    suggestButton.hidden = mode !== "reply";
    form.dataset.mode = mode;
    form.classList.toggle("locked", isLocked);
    fill(sendButton, MODES[mode].send);
  }

  /** Whether it could take the focus. */
  function focus() {
    input.focus();
    return document.activeElement === input;
  }

  return { element: h(".dock", need, form), update, focus };
}

function needOf({ status, operator, owner, approval, escalation, parent }, open) {
  const bar = (tone, words, ...buttons) => h(`.need${tone}`, h("p", words), buttons);
  const claim = () => open.act("claim");
  if (approval) return approvalCard(approval, parent, open);
  if (status === "waiting") {
    return bar(
      ".warn",
      [h("b", `${reason(escalation.reason)}. `), "Claim the thread to reply."],
      button(".primary", claim, "Claim"),
    );
  }
  if (parent)
    return bar("", [
      "A sandbox, forked from ",
      h("a", { href: `#/threads/${parent}` }, parent),
      ". Its writes are simulated.",
    ]);
  if (status === "open") return bar("", `${team(owner)} is answering this thread.`, button("", claim, "Take over"));
  if (status === "closed") return bar("", "Closed. It opens again if the customer writes.");
  return operator === me.name ? h("div") : bar("", `${operator} holds this thread.`);
}

function approvalCard({ id, tool, args }, isSandbox, open) {
  const decide = (approve) => () => open.act(`approvals/${encodeURIComponent(id)}`, { approve });
  const warning = h("p", `This declines the call to ${tool}, and the thread becomes yours.`);
  const takeOver = () => ask("Take over this thread?", warning, "Take over", () => open.act("claim"));
  const rows = Object.entries(args).map(([name, value]) => [h("dt", name), h("dd", exactly(value))]);
  return h(
    "section.need.approve",
    { "aria-label": "Approval" },
    h("p", icon("lock"), h("b", "Approve this call?"), h("code", tool), isSandbox && h("span.chip", "Simulated")),
    h("dl.arguments", { tabindex: 0 }, rows.length ? rows : [h("dt", "No arguments"), h("dd")]),
    h(
      ".buttons",
      button(".quiet", takeOver, "Take over"),
      button("", decide(false), "Decline"),
      button(".primary", decide(true), "Approve"),
    ),
  );
}

/** As JSON, with the characters that cannot be seen, or that reorder the others, spelt out. */
function exactly(value) {
  const spelt = (character) => `\\u{${character.codePointAt(0).toString(16)}}`;
  return (typeof value === "string" ? JSON.stringify(value) : pretty(value)).replace(/\p{Cf}/gu, spelt);
}

// Every word that the chat shows. `[widget.labels]` in desk.toml replaces any of them, and so does `data-labels`.
import { titled } from "../common/dom.js";

export const ENGLISH = {
  open: "Open the chat",
  open_unread: "Open the chat: {count} unread",
  close: "Close",
  restart: "Start a new conversation",
  earlier: "Show the earlier conversation",
  conversation: "Conversation",
  greeting: "Hello. How can we help?",
  message: "Your message",
  placeholder: "Write a message…",
  send: "Send",
  sending: "Sending…",
  retry: "Not sent. Try again",
  too_long: "That is too long for one message. Please send it in parts.",
  ask_person: "Talk to a person",
  person_request: "I would like to talk to a person.",
  withdraw: "Stop waiting for a person",
  attach: "Attach a file",
  remove: "Remove",
  download: "Download",
  too_large: "A message can have up to 10 files, of up to 10 MB each.",
  file_failed: "That file did not get through. Please try again.",
  files_over_budget: "We cannot take more files today. You can still write.",
  you: "You",
  agent: "AI agent",
  operator: "Support team",
  joined: "{name} joined",
  handoff: "{from} handed over to {name}",
  handing_over: "Handing over to {name}…",
  writing: "Writing a reply…",
  confirm_title: "Please confirm",
  confirm_yes: "Yes, go ahead",
  confirm_no: "No",
  up: "Helpful",
  down: "Not helpful",
  status_open: "AI agents, backed by people",
  status_waiting: "Waiting for a person",
  status_claimed: "A person is with you",
  status_approval: "Waiting for a person's approval",
  status_closed: "Closed. Write to open it again",
  offline: "Reconnecting. Your messages will be sent.",
  not_confirmed: "That did not reach us. Please try again.",
  over_budget: "Our assistant cannot take more messages today. You can still talk to a person.",
  expired: "Your earlier conversation has expired. This is a new one.",
  signed_out: "To chat with us, sign in to your account and open the chat there.",
  unavailable: "The chat cannot be opened just now.",
  try_again: "Try again",
  article_failed: "This article cannot be opened just now.",
};

/**
 * Make `say(label, values)`, and `say.who(message)` for its author's name. An agent's label is `name_` and its name.
 * @type {(...translations: Record<string, string>[]) => Say}
 */
export function labels(...translations) {
  /** @type {Record<string, string>} */
  const words = Object.assign({}, ENGLISH, ...translations);
  /** @type {Say} */
  const say = (label, values = {}) => words[label].replace(/\{(\w+)\}/g, (whole, name) => `${values[name] ?? whole}`);
  say.who = ({ role, author }) => (role === "operator" ? author : (words[`name_${author}`] ?? titled(author)));
  return say;
}

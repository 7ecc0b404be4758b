// Puts statuses, reasons, times and amounts into the console's words.
import { titled } from "../common/dom.js";
import { parseJson } from "../common/http.js";

/** @type {Record<Status, string>} */
export const STATUSES = {
  open: "With an agent",
  waiting: "Waiting",
  claimed: "With a person",
  approval: "Needs approval",
  closed: "Closed",
};

/** @type {Record<string, string>} */
export const REASONS = {
  requested: "Person requested",
  no_answer: "No answer found",
  handoff_limit: "Too many handoffs",
  step_limit: "Too many steps",
  model_unavailable: "Model unavailable",
  ungrounded: "Figures with no source",
  uncertain_write: "Uncertain change",
  takeover: "Taken over",
};

const SECOND = { seconds: 1, name: "s" };
const LONGER_UNITS = [
  { seconds: 86_400, name: "d" },
  { seconds: 3600, name: "h" },
  { seconds: 60, name: "min" },
];

/** @param {string} reason */
export const reasonLabel = (reason) => REASONS[reason] ?? titled(reason);

/** @param {string} team */
export const teamLabel = (team) => (team === "human" ? "A person" : titled(team));

/** @param {Schema["Summary"]} thread */
export const customerLabel = (thread) => thread.customer_id ?? thread.email ?? `Visitor ${thread.number}`;

/** @param {number} amount */
export const numeral = (amount) => amount.toLocaleString();

/** @type {(amount: number, noun: string) => string} */
export const plural = (amount, noun) => `${numeral(amount)} ${noun}${amount === 1 ? "" : "s"}`;

/** @type {(part: number, whole: number) => string} */
export const percent = (part, whole) => `${Math.round((100 * part) / whole)}%`;

/** @param {Schema["Usage"]} used */
export const totalTokens = ({ input_tokens = 0, output_tokens = 0 }) => input_tokens + output_tokens;

/** @param {number} amount */
export const money = (amount) =>
  amount.toLocaleString(undefined, { minimumFractionDigits: 2, maximumFractionDigits: amount < 1 ? 4 : 2 });

/** Write a length of time in the largest unit that fits, as in "3 min". @param {number} seconds */
export function duration(seconds) {
  const unit = LONGER_UNITS.find((longer) => seconds >= longer.seconds) ?? SECOND;
  return `${Math.max(0, Math.floor(seconds / unit.seconds))} ${unit.name}`;
}

/** Say how long it is until a reply is due, or since it was. @param {number} seconds */
export const dueLabel = (seconds) => (seconds < 0 ? `overdue ${duration(-seconds)}` : `due in ${duration(seconds)}`);

/** Write a time, with its day unless that is today. @param {number} at */
export function when(at) {
  const date = new Date(at * 1000);
  const isToday = date.toDateString() === new Date().toDateString();
  /** @type {Intl.DateTimeFormatOptions} */
  const day = isToday ? {} : { day: "numeric", month: "short" };
  return date.toLocaleString(undefined, { ...day, hour: "numeric", minute: "2-digit" });
}

/** Write a value as it was passed or returned, with any JSON laid out. @param {unknown} value */
export function pretty(value) {
  if (typeof value !== "string") return JSON.stringify(value, null, 2);
  try {
    return /^[[{]/.test(value) ? JSON.stringify(parseJson(value), null, 2) : value;
  } catch {
    return value;
  }
}

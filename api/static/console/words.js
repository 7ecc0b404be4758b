// How the console words statuses, reasons, times and amounts.
import { titled } from "../common/dom.js";
import { parse } from "../common/http.js";

export const STATUSES = {
  open: "With an agent",
  waiting: "Waiting",
  claimed: "With a person",
  approval: "Needs approval",
  closed: "Closed",
};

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

export const reason = (name) => REASONS[name] ?? titled(name);
export const team = (name) => (name === "human" ? "A person" : titled(name));
export const customer = (thread) => thread.customer_id ?? `Visitor ${thread.number}`;
export const count = (amount) => amount.toLocaleString();
export const plural = (amount, noun) => `${count(amount)} ${noun}${amount === 1 ? "" : "s"}`;
export const percent = (part, whole) => `${Math.round((100 * part) / whole)}%`;
export const tokens = (used) => used.input_tokens + used.output_tokens;
export const money = (amount) =>
  amount.toLocaleString(undefined, { minimumFractionDigits: 2, maximumFractionDigits: amount < 1 ? 4 : 2 });

export function duration(seconds) {
  const [size, unit] = [
    [86_400, "d"],
    [3600, "h"],
    [60, "min"],
  ].find(([size]) => seconds >= size) ?? [1, "s"];
  return `${Math.max(0, Math.floor(seconds / size))} ${unit}`;
}

/** The time if it is today's, and else the day too. */
export function when(at) {
  const date = new Date(at * 1000);
  const day = date.toDateString() === new Date().toDateString() ? {} : { day: "numeric", month: "short" };
  return date.toLocaleString(undefined, { ...day, hour: "numeric", minute: "2-digit" });
}

/** A value as it was passed or returned, with JSON laid out. */
export function pretty(value) {
  if (typeof value !== "string") return JSON.stringify(value, null, 2);
  try {
    return /^[[{]/.test(value) ? JSON.stringify(parse(value), null, 2) : value;
  } catch {
    return value;
  }
}

// Calls the desk. Its address comes from this file's own, so it works from another site and under a path prefix.

export const DESK = new URL("../../", import.meta.url);
const PATIENCE_MS = 45_000; // the desk's streams say something every 15 seconds

/** A call that failed. `status` is 0 when no answer came. */
export class Failure extends Error {
  constructor(status, message) {
    super(message);
    this.status = status;
  }

  get mayPass() {
    return this.status === 0 || this.status === 429 || this.status >= 500;
  }
}

/** The response, once its headers have come. Throws a `Failure`. */
export async function call(path, { key, body, accept, signal, patience = PATIENCE_MS } = {}) {
  const headers = { Accept: accept ?? "application/json" };
  if (key) headers.Authorization = `Bearer ${key}`;
  if (body) headers["Content-Type"] = "application/json";
  const slow = new AbortController();
  const timer = setTimeout(() => slow.abort(), patience);
  const request = { method: body ? "POST" : "GET", headers, body: body && JSON.stringify(body) };
  request.signal = signal ? AbortSignal.any([signal, slow.signal]) : slow.signal;
  const response = await fetch(new URL(path, DESK), request).catch(() => null);
  clearTimeout(timer);
  if (!response) throw new Failure(0, "The desk cannot be reached.");
  if (response.ok) return response;
  const { detail } = await response.json().catch(() => ({}));
  throw new Failure(response.status, detail ?? `The desk answered with the status ${response.status}.`);
}

export async function json(path, options) {
  const response = await call(path, options);
  if (response.status === 204) return null;
  return response
    .text()
    .then(parse)
    .catch(() => Promise.reject(new Failure(0, "The desk's answer was cut short.")));
}

/** JSON in which a number too long for a float, such as an id to refund, keeps its digits. */
export function parse(text) {
  const isTooLong = (value) => Number.isInteger(value) && !Number.isSafeInteger(value) && JSON.rawJSON;
  return JSON.parse(text, (_, value, read) => (isTooLong(value) ? JSON.rawJSON(read.source) : value));
}

/** Each server-sent event as `[name, data]`; a keep-alive has neither. EventSource could not send a key. */
export async function* events(response) {
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  let unread = "";
  for (;;) {
    const silence = setTimeout(() => reader.cancel(), PATIENCE_MS);
    const { done, value } = await reader.read().catch(() => ({ done: true }));
    clearTimeout(silence);
    if (done) return;
    const blocks = (unread + value).split("\n\n");
    unread = blocks.pop();
    for (const block of blocks) {
      yield [block.match(/^event: (.*)/m)?.[1], JSON.parse(block.match(/^data: (.*)/m)?.[1] ?? "null")];
    }
  }
}

/** Waits, but no longer than until the network or the tab comes back. */
export function pause(ms) {
  return new Promise((resolve) => {
    const over = new AbortController();
    const wake = () => resolve(over.abort());
    setTimeout(wake, ms);
    addEventListener("online", wake, { signal: over.signal });
    document.addEventListener("visibilitychange", wake, { signal: over.signal });
  });
}

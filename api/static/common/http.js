// Calls the desk. Its address comes from this file's own, so it works from another site and under a path prefix.

export const DESK_URL = new URL("../../", import.meta.url);
const TIMEOUT_MS = 45_000; // The desk's streams say something every 15 seconds.

/** A call that failed. `status` is 0 when no answer came. */
export class Failure extends Error {
  /** @param {number} status @param {string} message */
  constructor(status, message, retryAfterSeconds = 0) {
    super(message);
    this.retryAfterSeconds = retryAfterSeconds;
    this.status = status;
  }
}

/** @type {(error: unknown, ...statuses: number[]) => boolean} */
export const hasStatus = (error, ...statuses) => error instanceof Failure && statuses.includes(error.status);

/** Say whether the same call may work later. @param {unknown} error */
export const isTemporary = (error) => hasStatus(error, 0, 429) || (error instanceof Failure && error.status >= 500);

/** @param {unknown} error */
export const messageOf = (error) => (error instanceof Error ? error.message : String(error));

/**
 * Return the response once its headers have come, or throw a `Failure`. A call with a body is a POST.
 * @type {(path: string, options?: CallOptions) => Promise<Response>}
 */
export async function call(path, { key, body, accept, signal, keepalive, timeoutMs = TIMEOUT_MS } = {}) {
  /** @type {Record<string, string>} */
  const headers = { Accept: accept ?? "application/json" };
  if (key) headers.Authorization = `Bearer ${key}`;
  const isJson = body && !(body instanceof FormData);
  if (isJson) headers["Content-Type"] = "application/json";
  const timeout = new AbortController();
  const timer = setTimeout(() => timeout.abort(), timeoutMs);
  const request = {
    method: body ? "POST" : "GET",
    headers,
    body: isJson ? JSON.stringify(body) : body,
    keepalive,
    signal: signal ? AbortSignal.any([signal, timeout.signal]) : timeout.signal,
  };
  const response = await fetch(new URL(path, DESK_URL), request).catch(() => null);
  clearTimeout(timer);
  if (!response) throw new Failure(0, "The desk cannot be reached.");
  if (response.ok) return response;
  /** @type {Partial<Schema["Problem"]>} */
  const { detail } = await response.json().catch(() => ({}));
  const message = detail ?? `The desk answered with the status ${response.status}.`;
  throw new Failure(response.status, message, Number(response.headers.get("Retry-After")));
}

/** @type {<P extends string>(path: P, options?: CallOptions) => Promise<AnswerAt<P, "get">>} */
export const getJson = (path, options) => call(path, options).then(readJson);

/** @type {<P extends string>(path: P, body: object, options?: CallOptions) => Promise<AnswerAt<P, "post">>} */
export const postJson = (path, body, options) => call(path, { ...options, body }).then(readJson);

/** @type {(response: Response) => Promise<any>} */
async function readJson(response) {
  if (response.status === 204) return null;
  try {
    return parseJson(await response.text());
  } catch {
    throw new Failure(0, "The desk's answer was cut short.");
  }
}

/** Parse JSON. A number too long for a float, such as an id to refund, keeps its digits. @param {string} text */
export function parseJson(text) {
  return JSON.parse(text, (_, value, context) => {
    const isTooLong = Number.isInteger(value) && !Number.isSafeInteger(value);
    return isTooLong && JSON.rawJSON ? JSON.rawJSON(context.source) : value;
  });
}

/**
 * Yield each server-sent event. EventSource is of no use here, because it cannot send a key.
 * @param {Response} response
 * @returns {AsyncGenerator<ServerEvent>}
 */
export async function* events(response) {
  if (!response.body) return;
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  let unread = "";
  while (true) {
    const silence = setTimeout(() => reader.cancel(), TIMEOUT_MS);
    const chunk = await reader.read().catch(() => null);
    clearTimeout(silence);
    if (!chunk || chunk.done) return;
    const blocks = (unread + chunk.value).split("\n\n");
    unread = blocks.pop() ?? "";
    for (const block of blocks) {
      const name = block.match(/^event: (.*)/m)?.[1];
      const data = JSON.parse(block.match(/^data: (.*)/m)?.[1] ?? "null");
      yield /** @type {ServerEvent} */ ({ name, data });
    }
  }
}

/** Make an id under which a message can be sent again safely. */
export const newMessageId = () => crypto.getRandomValues(new Uint32Array(4)).join("-");

/** Wait longer after each failure, but never for long. @param {number} failures */
export const backOff = (failures) => pause(Math.min(15_000, 500 * 2 ** failures) * (0.5 + Math.random() / 2));

/**
 * Wait, but only until the network or the tab comes back.
 * @type {(ms: number) => Promise<void>}
 */
export function pause(ms) {
  return new Promise((resolve) => {
    const listening = new AbortController();
    const wake = () => {
      listening.abort();
      resolve();
    };
    setTimeout(wake, ms);
    addEventListener("online", wake, { signal: listening.signal });
    document.addEventListener("visibilitychange", wake, { signal: listening.signal });
  });
}

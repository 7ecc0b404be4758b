// Knows who is signed in, and calls the desk in their name. The key lasts as long as the tab.
import { h } from "../common/dom.js";
import { Failure, call, getJson, hasStatus, isTemporary, pause, postJson } from "../common/http.js";
import { stored } from "../common/storage.js";

/** @type {Stored<string>} */
export const savedKey = stored("sessionStorage", "console key");
/** The API key names nobody, so whoever uses it gives a name. @type {Stored<string>} */
export const savedName = stored("localStorage", "console name");

/**
 * The answer of /v1/me, with the `name` in which this console acts. `identify` fills it in.
 * @type {Schema["Me"] & { name: string }}
 */
export const me = { operator: null, desk: "", agents: [], owners: [], now: 0, name: "" };
let clockAhead = 0;

/** Return the time by the server's clock, in seconds since 1970. */
export const now = () => Date.now() / 1000 + clockAhead;

/** Ask the desk whose key this is. @param {string | null} key */
export async function identify(key) {
  const answer = await getJson("v1/me", { key });
  clockAhead = answer.now - Date.now() / 1000;
  Object.assign(me, answer, { name: answer.operator ?? savedName.get() ?? "admin" });
}

export function signOut() {
  savedKey.set(null);
  location.reload();
}

/**
 * Get the JSON at a path under /v1/. Empty values are left out of the query.
 * @template {string} Path
 * @param {Path} path
 * @param {Record<string, string | number | null | undefined>} query
 * @returns {Promise<AnswerAt<`v1/${Path}`, "get">>}
 */
export function get(path, query = {}) {
  const search = new URLSearchParams();
  for (const [name, value] of Object.entries(query)) {
    if (value != null && value !== "") search.set(name, String(value));
  }
  // The query has no bearing on the type of the answer.
  const address = /** @type {`v1/${Path}`} */ (`v1/${path}?${search}`);
  return getJson(address, { key: savedKey.get() });
}

/**
 * Post to a path under /v1/. The timeout is long because the answer may wait for a whole turn.
 * @type {<Path extends string>(path: Path, body: object) => Promise<AnswerAt<`v1/${Path}`, "post">>}
 */
export const post = (path, body) => postJson(`v1/${path}`, body, { key: savedKey.get(), timeoutMs: 600_000 });

/**
 * Save what a path under /v1/ answers as a file with this name.
 * @type {(path: string, name: string) => Promise<void>}
 */
export async function download(path, name) {
  const response = await call(`v1/${path}`, { key: savedKey.get(), accept: "*/*" });
  const file = await response.blob();
  const href = URL.createObjectURL(file);
  h("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

/** It fires "lost" and "found" as polls fail and succeed, and "acted" when the operator has changed a thread. */
export const news = new EventTarget();

/**
 * Run `work` now, every `seconds`, and after each action, until `signal` aborts. Runs never overlap.
 * @param {number} seconds
 * @param {AbortSignal} signal
 * @param {() => Promise<void>} work
 * @param {(error: unknown) => void} [onFailure]
 * @returns {() => Promise<void>} A function that asks for one more run.
 */
export function poll(seconds, signal, work, onFailure) {
  let lastRun = Promise.resolve();

  function run() {
    lastRun = lastRun.then(attempt);
    return lastRun;
  }

  async function attempt() {
    if (signal.aborted) return;
    try {
      await work();
      news.dispatchEvent(new Event("found"));
    } catch (error) {
      if (hasStatus(error, 401)) return signOut();
      if (isTemporary(error)) news.dispatchEvent(new Event("lost"));
      if (!(error instanceof Failure)) reportError(error);
      onFailure?.(error);
    }
  }

  async function repeat() {
    while (!signal.aborted) {
      await run();
      await pause(1000 * (document.hidden ? Math.max(seconds, 5) : seconds));
    }
  }

  news.addEventListener("acted", run, { signal });
  repeat();
  return run;
}

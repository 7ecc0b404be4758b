// Who is signed in, and calls to the desk in their name. The key lasts as long as the tab.
import { h } from "../common/dom.js";
import { call, json, pause } from "../common/http.js";
import { stored } from "../common/storage.js";

export const savedKey = stored("sessionStorage", "console key");
export const savedName = stored("localStorage", "console name"); // the API key names nobody

/** The answer of /v1/me, with the `name` in which this console acts. */
export const me = {};
let clockAhead = 0;

/** By the server's clock. */
export const now = () => Date.now() / 1000 + clockAhead;

export async function identify(key) {
  const answer = await json("v1/me", { key });
  clockAhead = answer.now - Date.now() / 1000;
  Object.assign(me, answer, { name: answer.operator ?? savedName.get() ?? "admin" });
}

export function signOut() {
  savedKey.set(null);
  location.reload();
}

export function get(path, query = {}) {
  const given = Object.entries(query).filter(([, value]) => value != null && value !== "");
  return json(`v1/${path}?${new URLSearchParams(given)}`, { key: savedKey.get() });
}

/** It may wait for a whole turn. */
export const post = (path, body) => json(`v1/${path}`, { key: savedKey.get(), body, patience: 600_000 });

export async function download(path, name) {
  const file = await (await call(`v1/${path}`, { key: savedKey.get(), accept: "*/*" })).blob();
  const href = URL.createObjectURL(file);
  h("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

/** Fires "lost" and "found" as polls fail and succeed, and "acted" when the operator has changed a thread. */
export const news = new EventTarget();

/** Runs `work` now, every `seconds`, and after each action, until `signal` aborts. Runs never overlap. */
export function poll(seconds, signal, work, onFailure) {
  let last = Promise.resolve();
  const run = () => (last = last.then(attempt));

  async function attempt() {
    if (signal.aborted) return;
    try {
      await work();
      news.dispatchEvent(new Event("found"));
    } catch (failure) {
      if (failure.status === 401) return signOut();
      if (failure.mayPass) news.dispatchEvent(new Event("lost"));
      if (failure.status === undefined) reportError(failure);
      onFailure?.(failure);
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

// The console's one live stream, and what it last said. Every screen draws from here, and none asks on a timer.
import { Failure, backOff, events, hasStatus, isTemporary, pause } from "../common/http.js";
import { preferences } from "./preferences.js";
import { me, request, signOut } from "./session.js";

/** The latest event of each kind. @type {Partial<BoardEvents>} */
export const latest = {};

const news = new EventTarget();
/** @type {string | null} */
let openThread = null;
let connection = new AbortController();
// A browser opens only six connections to a host, so of the hidden tabs, only the one with this lock keeps a stream.
let mayListenHidden = !navigator.locks;

/** @param {NewsName} name */
export const announce = (name) => news.dispatchEvent(new Event(name));

/**
 * Call `listener` at each of these events, until `signal` aborts.
 * Besides the stream's own there are "acted", "read", and "lost" and "found" for the connection.
 * @type {(names: NewsName[], listener: () => unknown, signal?: AbortSignal) => void}
 */
export function on(names, listener, signal) {
  for (const name of names) news.addEventListener(name, listener, { signal });
}

/** Have the stream follow this thread too, and tell colleagues that it is open. @param {string | null} threadId */
export function lookAt(threadId) {
  if (threadId === openThread) return;
  openThread = threadId;
  delete latest.thread;
  reconnect();
}

/** Connect again, as something that the stream's address says has changed. */
export const reconnect = () => connection.abort();

/** Keep the stream open for as long as the page is. */
export async function stayLive() {
  document.addEventListener("visibilitychange", reconnect);
  navigator.locks?.request(`deskgraph console of ${me.name}`, () => {
    mayListenHidden = true;
    return new Promise(() => {}); // The lock is held until the tab closes.
  });
  for (let failures = 0; ; ) {
    connection = new AbortController();
    const { signal } = connection;
    if (document.hidden && !mayListenHidden) await pause(5000);
    else if (await listen(signal)) failures = 0;
    if (!signal.aborted) await backOff(failures++);
  }
}

/** Read the stream until it ends, and say whether it said anything. @param {AbortSignal} signal */
async function listen(signal) {
  const query = new URLSearchParams(preferences().hiddenQueues.map((name) => ["hide", name]));
  query.set("operator", me.name);
  if (openThread && !document.hidden) query.set("thread", openThread);
  let hasHeard = false;
  try {
    for await (const { name, data } of events(await request(`events?${query}`, { signal }))) {
      if (signal.aborted) break;
      if (!name || name === "error" || (name === "thread" && !query.has("thread"))) continue;
      if (!hasHeard) announce("found");
      hasHeard = true;
      Object.assign(latest, { [name]: data });
      announce(/** @type {NewsName} */ (name));
    }
  } catch (error) {
    if (hasStatus(error, 401)) signOut();
    else if (hasStatus(error, 422)) openThread = null; // The address names no possible thread.
    else if (!signal.aborted) announce("lost");
  }
  return hasHeard;
}

/**
 * Run `load` now, after each action and at each of these events, until `signal` aborts.
 * Runs never overlap, and one that cannot reach the desk is tried again.
 * @param {NewsName[]} names
 * @param {AbortSignal} signal
 * @param {() => Promise<void>} load
 * @param {(error: unknown) => void} onFailure
 * @returns {() => Promise<void>} A function that asks for one more run.
 */
export function keepLoaded(names, signal, load, onFailure) {
  let isRunning = false;
  let isWanted = false;
  let isLost = false;

  async function run() {
    isWanted = true;
    if (isRunning) return;
    isRunning = true;
    while (isWanted && !signal.aborted) {
      isWanted = false;
      await attempt();
    }
    isRunning = false;
  }

  async function attempt() {
    try {
      await load();
      if (isLost) announce("found");
      isLost = false;
    } catch (error) {
      if (hasStatus(error, 401)) return signOut();
      if (!(error instanceof Failure)) reportError(error);
      onFailure(error);
      if (!isTemporary(error)) return;
      isLost = true;
      announce("lost");
      isWanted = true;
      await pause(2000);
    }
  }

  on(["acted", ...names], run, signal);
  run();
  return run;
}

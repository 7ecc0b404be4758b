// Gets a chat its thread and token: from the page, from the company's back end, or as an anonymous visitor.
import { Failure, hasStatus, postJson } from "../common/http.js";
import { stored } from "../common/storage.js";

const RENEW_AFTER_MS = 600_000;

/** @type {(options: ChatOptions, settings: Schema["Widget"]) => Access} */
export function accessFor({ thread, token, tokenUrl, connect }, settings) {
  if (tokenUrl) return fromBackEnd(tokenUrl, connect === "always");
  if (thread && token) return given({ thread_id: thread, token });
  return settings.anonymous ? anonymous() : given(null);
}

/** @type {(pass: Pass | null) => Access} */
function given(pass) {
  async function current() {
    if (!pass) throw new Failure(403, "There is no valid token, and the desk is not public.");
    return pass;
  }
  const forget = () => {
    pass = null;
  };
  return { current, forget, signOut: forget };
}

/**
 * Ask the back end each time, since only it knows who is signed in now. The token is never stored.
 * @type {(url: string, isEager: boolean) => Access}
 */
function fromBackEnd(url, isEager) {
  /** @type {Stored<boolean>} */
  const hasChatted = stored("localStorage", "has chatted");
  /** @param {boolean} isWanted */
  async function current(isWanted) {
    // A visitor who never opens the chat costs the back end no thread.
    if (!(isWanted || isEager || hasChatted.get())) return null;
    const response = await fetch(url, { method: "POST", signal: AbortSignal.timeout(15_000) }).catch(() => null);
    /** @type {Pass | null} */
    const pass = response?.ok ? await response.json().catch(() => null) : null;
    if (!pass?.token || !pass.thread_id) {
      throw new Failure(response?.status ?? 0, `${url} gave no thread_id and token.`);
    }
    hasChatted.set(true);
    return pass;
  }
  return { current, forget() {}, signOut: () => hasChatted.set(null) };
}

/** @returns {Access} */
function anonymous() {
  /** @type {Stored<Pass & { at: number }>} */
  const kept = stored("localStorage", "thread");
  /** @param {Pass} pass */
  function keep(pass) {
    kept.set({ ...pass, at: Date.now() });
    return pass;
  }
  async function current() {
    const pass = kept.get();
    if (!pass || Date.now() - pass.at < RENEW_AFTER_MS) return pass;
    const { thread_id, token, return_key } = pass;
    const path = /** @type {const} */ (`v1/threads/${encodeURIComponent(thread_id)}/token`);
    try {
      // The return key outlasts the token. A pass from before there were such keys gets one now.
      const renewal = return_key ? postJson(path, { return_key }) : postJson(path, { remember: true }, { key: token });
      return keep(await renewal);
    } catch (error) {
      if (!hasStatus(error, 401, 403, 404)) return pass;
      kept.set(null);
      return null;
    }
  }
  return {
    current,
    begin: async () => keep(await postJson("v1/threads", { remember: true })),
    forget(token) {
      const pass = kept.get();
      // Another tab may have stored a newer token.
      if (pass?.token === token) kept.set({ ...pass, at: 0 });
    },
    signOut: () => kept.set(null),
  };
}

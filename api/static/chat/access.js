// Gets a chat its thread and token: from the page, from the company's back end, or as an anonymous visitor.
import { Failure, postJson } from "../common/http.js";
import { stored } from "../common/storage.js";

const RENEW_AFTER_MS = 600_000;

/** @type {(options: ChatOptions, settings: Schema["Widget"]) => Access} */
export function accessFor({ thread, token, tokenUrl }, settings) {
  if (tokenUrl) return fromBackEnd(tokenUrl);
  if (thread && token) return given({ thread_id: thread, token });
  return settings.anonymous ? anonymous() : given(null);
}

/** @type {(pass: Pass | null) => Access} */
function given(pass) {
  return {
    saved: async () => pass,
    obtain: () => Promise.reject(new Failure(403, "There is no valid token, and the desk is not public.")),
    forget() {
      pass = null;
    },
    isRefused: () => !pass,
  };
}

/**
 * Ask the back end for each pass. A signed-in customer's token is never stored, so it is gone when they sign out.
 * @type {(url: string) => Access}
 */
function fromBackEnd(url) {
  /** @type {Stored<boolean>} */
  const hasChatted = stored("localStorage", "has chatted");
  async function obtain() {
    const response = await fetch(url, { method: "POST" }).catch(() => null);
    /** @type {Pass | null} */
    const pass = response?.ok ? await response.json().catch(() => null) : null;
    if (!pass?.token || !pass.thread_id) {
      throw new Failure(response?.status ?? 0, `${url} gave no thread_id and token.`);
    }
    hasChatted.set(true);
    return pass;
  }
  return {
    // A visitor who never opens the chat costs the back end no thread.
    saved: async (isOpen) => (isOpen || hasChatted.get() ? obtain() : null),
    obtain,
    forget() {},
  };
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
  return {
    async saved() {
      const pass = kept.get();
      if (!pass || Date.now() - pass.at < RENEW_AFTER_MS) return pass;
      const renewal = postJson(`v1/threads/${encodeURIComponent(pass.thread_id)}/token`, {}, { key: pass.token });
      return renewal.then(keep, () => pass);
    },
    obtain: async () => kept.get() ?? keep(await postJson("v1/threads", {})),
    forget(pass) {
      // Another tab may have stored a newer token.
      if (kept.get()?.token === pass?.token) kept.set(null);
    },
    canRestart: true,
  };
}

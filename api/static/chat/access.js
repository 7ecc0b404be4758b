// Where a chat gets its thread and token: from the company's back end, or as an anonymous visitor.
// Each way has `saved()`, `obtain()` for when there is none, and `forget()`.
import { Failure, json } from "../common/http.js";
import { stored } from "../common/storage.js";

const RENEW_AFTER_MS = 600_000;

export function accessFor({ thread, token, tokenUrl }, desk) {
  if (tokenUrl) return fromBackEnd(tokenUrl);
  if (thread && token) return given({ thread_id: thread, token });
  return desk.anonymous ? anonymous() : given(null);
}

function given(pass) {
  return {
    saved: async () => pass,
    obtain: () => Promise.reject(new Failure(403, "There is no valid token, and the desk is not public.")),
    forget: () => (pass = null),
    isRefused: () => !pass,
  };
}

/** A signed-in customer's token is never stored, so it is gone when they sign out. */
function fromBackEnd(url) {
  const hasChatted = stored("localStorage", "has chatted");
  async function obtain() {
    const response = await fetch(url, { method: "POST" }).catch(() => ({ status: 0 }));
    const pass = response.ok && (await response.json().catch(() => null));
    if (!pass?.token || !pass.thread_id) throw new Failure(response.status, `${url} gave no thread_id and token.`);
    hasChatted.set(true);
    return pass;
  }
  // A visitor who never opens the chat costs the back end no thread.
  return { saved: async (isOpen) => (isOpen || hasChatted.get() ? obtain() : null), obtain, forget() {} };
}

function anonymous() {
  const kept = stored("localStorage", "thread");
  const keep = (pass) => {
    kept.set({ ...pass, at: Date.now() });
    return pass;
  };
  return {
    async saved() {
      const pass = kept.get();
      if (!pass || Date.now() - pass.at < RENEW_AFTER_MS) return pass;
      return json(`v1/threads/${pass.thread_id}/token`, { key: pass.token, body: {} }).then(keep, () => pass);
    },
    obtain: async () => kept.get() ?? keep(await json("v1/threads", { body: {} })),
    forget(pass) {
      if (kept.get()?.token === pass?.token) kept.set(null); // another tab may have a newer one
    },
    canRestart: true,
  };
}

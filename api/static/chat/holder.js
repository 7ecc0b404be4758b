// Holds the thread of whoever is at this browser now. It fires "change" whenever there is something new to show.
//
// It asks again whose thread that is before each send, whenever the tab comes back, and when another tab has news.
import { Failure, backOff, getJson, hasStatus, isTemporary, messageOf } from "../common/http.js";
import { stored } from "../common/storage.js";
import { ChatThread } from "./thread.js";

export class ThreadHolder extends EventTarget {
  thread = this.#newThread();
  /** @type {Label | null} */
  problem = null;

  /** @type {Stored<Unsent & { owner: string }>} */
  #keptUnsent = stored("sessionStorage", "unsent");
  /** These two tell the other tabs that someone has signed out, and which thread this one has. */
  #signedOutAt = stored("localStorage", "signed out");
  #latestThread = stored("localStorage", "latest");
  #checking = Promise.resolve(true);
  #refusals = 0;

  /** @param {Access} access */
  constructor(access) {
    super();
    this.access = access;
    this.#restoreUnsent();
    const checkAgain = () => (this.thread.id || this.isLockedOut) && !document.hidden && this.resume(true);
    addEventListener("focus", checkAgain);
    document.addEventListener("visibilitychange", checkAgain);
    this.#latestThread.watch(() => (this.thread.id || access.begin) && this.#check(true, false));
    this.#signedOutAt.watch(() => this.#leave());
  }

  /** Say whether the chat has no thread, and cannot get one just now. */
  get isLockedOut() {
    return this.problem === "signed_out" || this.problem === "unavailable";
  }

  /** Take up the thread of whoever is here. @param {boolean} isWanted The customer has opened the chat. */
  async resume(isWanted) {
    await this.#check(isWanted, true);
  }

  /** Forget the customer in every tab, and revoke their token. */
  async signOut() {
    const { thread } = this;
    const revoked = thread.token && thread.call("sign-out", { body: {}, keepalive: true }).catch(() => {});
    this.#signedOutAt.set(Date.now());
    this.#leave();
    await revoked;
  }

  /** Show a problem, or with null, none. @param {Label | null} problem */
  show(problem) {
    this.problem = problem;
    this.changed();
  }

  changed() {
    this.#keepUnsent();
    this.dispatchEvent(new Event("change"));
  }

  #newThread() {
    /** @type {ChatThread} */
    const thread = new ChatThread(
      () => thread === this.thread && this.changed(),
      async () => {
        this.dropToken(thread);
        await backOff(this.#refusals++);
        if (thread === this.thread) this.resume(true);
      },
    );
    return thread;
  }

  /** @param {ChatThread} thread */
  dropToken(thread) {
    this.access.forget(thread.token);
    thread.close();
  }

  /** Drop the thread, and unless it is the same customer's, all that they have not sent. @param {Unsent} [unsent] */
  #replaceThread(unsent) {
    this.thread.close();
    this.thread = this.#newThread();
    if (unsent) this.thread.unsent = unsent;
  }

  #leave() {
    this.access.signOut();
    this.#replaceThread();
    this.#keptUnsent.set(null);
    this.show(this.access.begin ? null : "signed_out");
  }

  /**
   * Ask whose thread this should be, and follow the answer. Returns false if none came. Checks run one at a time.
   * @type {(isWanted: boolean, tellsOtherTabs: boolean, mayBegin?: boolean) => Promise<boolean>}
   */
  #check(isWanted, tellsOtherTabs, mayBegin = false) {
    this.#checking = this.#checking.then(async () => {
      const asked = this.thread;
      try {
        const pass = await this.access.current(isWanted);
        if (asked !== this.thread) return false; // Someone has signed out meanwhile.
        if (pass) await this.#usePass(pass);
        else this.#loseThread();
        if (!pass && mayBegin && this.access.begin) await this.#usePass(await this.access.begin());
        if (tellsOtherTabs && this.thread.id) this.#latestThread.set(this.thread.id);
        this.show(this.isLockedOut && (this.thread.id || this.access.begin) ? null : this.problem);
        return true;
      } catch (error) {
        this.#onFailedCheck(error);
        return false;
      }
    });
    return this.#checking;
  }

  /** @param {unknown} error */
  #onFailedCheck(error) {
    const { thread } = this;
    if (isTemporary(error) && (thread.id || this.access.begin)) {
      if (!thread.token) thread.change({ isOffline: true });
      if (!thread.token && thread.id) thread.onRefused();
      return;
    }
    console.warn(`deskgraph: ${messageOf(error)}`);
    // Nobody knows yet whose words these are, so they are not sent until someone does that again.
    const { outbox, typed } = thread.unsent;
    const isSignedOut = hasStatus(error, 401, 403);
    const words = [...outbox.map(({ body }) => body.text), typed].filter(Boolean).join("\n");
    this.#replaceThread(isSignedOut || thread.id ? undefined : { outbox: [], typed: words, files: [] });
    this.show(isSignedOut ? "signed_out" : "unavailable");
  }

  /** Go on with no thread, as a visitor's has expired or been deleted. */
  #loseThread() {
    if (!this.thread.id) return;
    if (this.thread.messages.length) this.problem = "expired";
    this.#replaceThread(withoutFiles(this.thread.unsent));
  }

  /** @param {Pass} pass */
  async #usePass(pass) {
    const old = this.thread;
    if (old.id && old.id !== pass.thread_id) {
      const path = /** @type {const} */ (`v1/threads/${encodeURIComponent(pass.thread_id)}/messages?limit=1`);
      const other = await getJson(path, { key: pass.token }).catch(() => null);
      const isSameCustomer = Boolean(other && old.standing) && other?.customer === old.standing?.customer;
      // Some back ends start a thread each time that they are asked.
      if (isSameCustomer && old.token && !this.access.begin) return;
      this.#replaceThread(isSameCustomer ? withoutFiles(old.unsent) : undefined);
      this.problem = isSameCustomer ? "expired" : null;
    }
    const isNew = !this.thread.id;
    this.thread.open(pass);
    if (isNew) this.#restoreUnsent();
  }

  /** Return the thread, with a token, if it still belongs to whoever wrote this. @param {Unsent} unsent */
  async ownThread(unsent) {
    const isKnown = await this.#check(true, true, true);
    if (this.thread.unsent !== unsent) throw new Failure(409, "The chat has passed to someone else.");
    if (!isKnown || !this.thread.token) throw new Failure(0, "It is not known whose chat this is.");
    return this.thread;
  }

  /** Return who may take up what is unsent after a reload. Until a back end has said, that is nobody. */
  get #owner() {
    return this.access.begin ? "visitor" : this.thread.id;
  }

  #keepUnsent() {
    const { unsent } = this.thread;
    const outbox = unsent.outbox.filter((item) => item.state !== "stored");
    if (this.#owner) this.#keptUnsent.set({ ...unsent, outbox, owner: this.#owner });
  }

  #restoreUnsent() {
    const kept = this.#keptUnsent.get();
    const { unsent } = this.thread;
    if (!kept || kept.owner !== this.#owner) return;
    const isLost = (/** @type {OutboxItem} */ { body }) =>
      !unsent.outbox.some((item) => item.body.message_id === body.message_id);
    unsent.outbox.unshift(...kept.outbox.filter(isLost));
    unsent.typed ||= kept.typed;
    if (!unsent.files.length) unsent.files = kept.files;
  }
}

/** Make what is unsent fit for another thread, where its files are not. @param {Unsent} unsent */
function withoutFiles(unsent) {
  const texts = unsent.outbox.filter(({ state, body }) => state !== "stored" && body.text);
  unsent.outbox = texts.map((item) => ({ ...item, files: [], body: { ...item.body, attachments: [] } }));
  unsent.files = [];
  return unsent;
}

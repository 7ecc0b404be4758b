// A customer's side of one thread, with no drawing in it. It fires "change" whenever there is something new to show.
//
// A message waits in the outbox, under an id of its own, until the desk has it: sending it again is safe.
// The events stream is the record, and resumes where it broke off. A turn's own stream only runs ahead of it.
import { Failure, call, events, getJson, hasStatus, isTemporary, messageOf, pause, postJson } from "../common/http.js";
import { stored } from "../common/storage.js";

/** @param {number} failures */
const backOff = (failures) => pause(Math.min(15_000, 500 * 2 ** failures) * (0.5 + Math.random() / 2));
/** Say whether the token has expired or the thread is gone. @param {unknown} error */
const isGone = (error) => hasStatus(error, 401, 404);
/** Say whether the day's budget is used up, which is too long to wait for. @param {unknown} error */
const isOverBudget = (error) => error instanceof Failure && error.status === 429 && error.retryAfterSeconds > 60;

/** Say where the customer is. The query and the fragment stay behind, since they may hold secrets. */
function aboutBrowser() {
  const { timeZone } = Intl.DateTimeFormat().resolvedOptions();
  return { page: `${location.origin}${location.pathname}`.slice(0, 500), language: navigator.language, zone: timeZone };
}

export class Conversation extends EventTarget {
  /** @type {Pass | null} */
  pass = null;
  /** The thread that the messages belong to. They outlast a token. @type {string | null} */
  threadId = null;
  /** @type {Schema["Message"][]} */
  messages = [];
  /** @type {OutboxItem[]} */
  outbox = [];
  /** Each reply's rating, by its seq. @type {Record<string, string>} */
  ratings = {};
  /** @type {Status} */
  status = "open";
  /** The id of the confirmation that the desk last said it was waiting for. @type {string | null} */
  awaited = null;
  isPressing = false;
  turnsRunning = 0;
  /** The reply that is being written. @type {Draft | null} */
  draft = null;
  /** @type {string | null} */
  handingTo = null;
  /** @type {Label | null} */
  problem = null;

  /** @type {Stored<{ thread_id?: string, outbox: OutboxItem[] }>} */
  #keptOutbox = stored("sessionStorage", "outbox");
  /** @type {Stored<Record<string, Record<string, string>>>} */
  #keptRatings = stored("localStorage", "ratings");
  #streams = new AbortController();
  #lastHeardSeq = 0; // Only the events stream and catching up move it.
  #resuming = Promise.resolve();
  #isSending = false;

  /** @param {Access} access @param {boolean} sharesPage */
  constructor(access, sharesPage) {
    super();
    this.access = access;
    this.sharesPage = sharesPage;
  }

  /** Take up the thread from before, if there is one. @param {boolean} isOpen */
  resume(isOpen) {
    this.#resuming = this.#resuming.then(async () => {
      const pass = this.pass ?? (await this.access.saved(isOpen).catch(() => null));
      if (this.pass) return;
      const kept = this.#keptOutbox.get();
      // What one customer left unsent must not go to the thread of the next who signs in.
      const isOurs = kept && (kept.thread_id ? kept.thread_id === pass?.thread_id : this.access.canRestart);
      if (isOurs && !this.outbox.length) this.outbox = kept.outbox;
      if (pass) this.#usePass(pass);
      this.#changed(this.access.isRefused?.() ? { problem: "signed_out" } : {});
      this.#sendAll();
    });
  }

  /** @param {string} text */
  send(text, human = false) {
    const message_id = crypto.getRandomValues(new Uint32Array(4)).join("-");
    // A "yes" that waits in the outbox must not answer a question that comes meanwhile.
    const seen = this.messages.at(-1)?.seq ?? 0;
    const browser = this.sharesPage ? aboutBrowser() : undefined;
    this.outbox.push({ body: { text, human, message_id, seen, browser }, state: "sending" });
    this.retry();
  }

  /** Return the id of the confirmation that the customer can answer now. Any later message ends it. */
  get openQuestion() {
    const asked = this.messages.at(-1)?.confirmation?.id;
    return asked === this.awaited && !this.outbox.length ? asked : null;
  }

  /** Answer the open confirmation. The desk takes only the first answer. @param {boolean} confirm */
  async confirm(confirm) {
    const id = this.openQuestion;
    if (!id || this.isPressing) return;
    this.#changed({ isPressing: true, problem: null });
    try {
      const { signal } = this.#streams;
      const options = { key: this.#heldPass.token, body: { confirm }, accept: "text/event-stream", signal };
      this.#followTurn(await call(`${this.#path}/confirmations/${encodeURIComponent(id)}`, options));
      this.#forgetQuestion(id);
    } catch (error) {
      if (hasStatus(error, 409)) this.#forgetQuestion(id);
      else this.problem = isOverBudget(error) ? "over_budget" : "not_confirmed";
    }
    this.#changed({ isPressing: false });
  }

  retry() {
    for (const item of this.outbox) {
      if (item.state === "failed") item.state = "sending";
    }
    this.#changed({ problem: this.problem === "offline" ? "offline" : null });
    this.#keepOutbox();
    this.#resuming.then(() => this.#sendAll());
  }

  /** @param {number} seq @param {Schema["Rating"]["rating"]} rating */
  async rate(seq, rating) {
    const before = this.ratings;
    this.#changed({ ratings: { ...before, [seq]: rating } });
    try {
      await postJson(`${this.#path}/ratings`, { seq, rating }, { key: this.#heldPass.token });
      this.#keptRatings.set({ [this.#heldPass.thread_id]: this.ratings });
    } catch {
      this.#changed({ ratings: before });
    }
  }

  restart() {
    this.#dropPass();
    this.#clear({ outbox: [], problem: null });
    this.#keepOutbox();
  }

  get #heldPass() {
    if (!this.pass) throw new Error("The chat has no thread.");
    return this.pass;
  }

  /** @returns {`v1/threads/${string}`} */
  get #path() {
    return `v1/threads/${encodeURIComponent(this.#heldPass.thread_id)}`;
  }

  /** @param {Partial<Conversation>} changes */
  #changed(changes = {}) {
    Object.assign(this, changes);
    this.dispatchEvent(new Event("change"));
  }

  /** @param {string} id */
  #forgetQuestion(id) {
    if (this.awaited === id) this.awaited = null;
  }

  #keepOutbox() {
    const outbox = this.outbox.filter((item) => item.state !== "stored");
    this.#keptOutbox.set(outbox.length ? { thread_id: this.pass?.thread_id, outbox } : null);
  }

  /** @param {Partial<Conversation>} changes */
  #clear(changes) {
    this.#lastHeardSeq = 0;
    this.threadId = null;
    this.#changed({ messages: [], status: "open", draft: null, ...changes });
  }

  /** @param {Pass} pass */
  #usePass(pass) {
    if (this.threadId && this.threadId !== pass.thread_id) {
      this.#clear({ problem: "expired", outbox: this.outbox.filter((item) => item.state !== "stored") });
    }
    this.pass = pass;
    this.threadId = pass.thread_id;
    this.ratings = this.#keptRatings.get()?.[pass.thread_id] ?? {};
    this.#keepOutbox();
    this.#streams.abort();
    this.#streams = new AbortController();
    this.#listen(this.#streams.signal);
  }

  #dropPass() {
    this.access.forget(this.pass);
    this.#streams.abort();
    this.pass = null;
  }

  /** @param {Schema["Message"]} message */
  #add(message) {
    if (this.messages.some((known) => known.seq === message.seq)) return;
    this.outbox = this.outbox.filter((item) => item.body.message_id !== message.message_id);
    if (message.message_id) this.#keepOutbox();
    if (message.confirmation) this.awaited = message.confirmation.id;
    this.#markOnline();
    this.#changed({ messages: [...this.messages, message].sort((one, other) => one.seq - other.seq) });
  }

  #markOnline() {
    if (this.problem === "offline") this.#changed({ problem: null });
  }

  /** Send the outbox, one message at a time, so that they arrive in the order in which they were written. */
  async #sendAll() {
    if (this.#isSending) return;
    this.#isSending = true;
    let failures = 0;
    while (true) {
      const item = this.outbox.find(({ state }) => state === "sending");
      if (!item) break;
      const hadPass = Boolean(this.pass);
      try {
        if (!hadPass) this.#usePass(await this.access.obtain());
        const options = { key: this.#heldPass.token, body: item.body, accept: "text/event-stream" };
        const turn = this.#followTurn(await call(`${this.#path}/chat`, { ...options, signal: this.#streams.signal }));
        item.state = "stored";
        failures = 0;
        // What was over budget can go once a person has the thread, as no agent will read it.
        if (item.body.human) turn.then(() => this.retry());
        this.#markOnline();
      } catch (error) {
        if (isGone(error) && hadPass) {
          this.#dropPass();
        } else if (!this.outbox.includes(item)) {
          continue; // It arrived after all, or the customer has started anew.
        } else if (isOverBudget(error)) {
          item.state = "failed";
          this.problem = "over_budget";
        } else if (isTemporary(error)) {
          this.#changed({ problem: "offline" });
          await backOff(failures++);
        } else {
          console.warn(`deskgraph: ${messageOf(error)}`);
          item.state = "failed";
          this.problem = hasStatus(error, 401, 403) ? "signed_out" : null;
        }
      }
      this.#keepOutbox();
      this.#changed();
    }
    this.#isSending = false;
  }

  /** @param {Response} response */
  async #followTurn(response) {
    this.turnsRunning++;
    for await (const { name, data } of events(response)) {
      if (name === "delta") this.draft = { author: data.author, text: (this.draft?.text ?? "") + data.text };
      if (name === "reset" || name === "reply") this.draft = null;
      if (name === "reply") this.#add(data);
      if (name === "done") this.status = data.status;
      if (name) this.#changed({ handingTo: name === "handoff" ? data.to : null });
    }
    this.#changed({ turnsRunning: this.turnsRunning - 1, draft: null, handingTo: null });
  }

  /** @param {AbortSignal} signal */
  async #listen(signal) {
    for (let failures = 0; !signal.aborted; failures++) {
      try {
        await this.#catchUp(signal);
        failures = 0;
        // A browser opens only six connections to a host, so a tab that nobody looks at holds none.
        if (document.hidden) await pause(30_000);
        else await this.#followThread(signal);
      } catch (error) {
        if (signal.aborted) return;
        if (isGone(error)) return this.#renew();
        this.#changed({ problem: "offline" });
      }
      await backOff(failures);
    }
  }

  /** @param {AbortSignal} signal */
  async #followThread(signal) {
    const hidden = new AbortController();
    document.addEventListener("visibilitychange", () => hidden.abort(), { signal: hidden.signal });
    try {
      const options = { key: this.#heldPass.token, signal: AbortSignal.any([signal, hidden.signal]) };
      const response = await call(`${this.#path}/events?after=${this.#lastHeardSeq}`, options);
      for await (const { name, data } of events(response)) {
        if (name === "message") {
          this.#lastHeardSeq = Math.max(this.#lastHeardSeq, data.seq);
          this.#add(data);
        }
        const isAgentsReply = name === "message" && data.role === "agent";
        // A claim or a release brings no message, only a keep-alive.
        const statusMayDiffer = name ? !isAgentsReply : this.status !== "open" || this.openQuestion;
        if (statusMayDiffer) await this.#catchUp(signal);
      }
    } finally {
      hidden.abort();
    }
  }

  /** @param {AbortSignal} signal */
  async #catchUp(signal) {
    const options = { key: this.#heldPass.token, signal };
    const path = /** @type {const} */ (`${this.#path}/messages?after=${this.#lastHeardSeq}`);
    const { messages, status, confirmation } = await getJson(path, options);
    messages.forEach((message) => this.#add(message));
    this.#lastHeardSeq = messages.at(-1)?.seq ?? this.#lastHeardSeq;
    this.#markOnline();
    // The turn's own stream may have brought a newer question while this was on its way.
    const isCurrent = this.#lastHeardSeq >= (this.messages.at(-1)?.seq ?? 0);
    this.#changed(isCurrent ? { status, awaited: confirmation?.id ?? null } : { status });
  }

  /** Replace a pass that no longer works. Only a back end can give another for the same thread. */
  async #renew() {
    this.#dropPass();
    if (this.access.canRestart) this.#clear({ problem: this.messages.length ? "expired" : null });
    await pause(2000);
    this.resume(false);
  }
}

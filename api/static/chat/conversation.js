// A customer's side of one thread, with no drawing in it. It fires "change" whenever there is something new to show.
//
// A message waits in the outbox, under an id of its own, until the desk has it: sending it again is safe.
// The events stream is the record, and resumes where it broke off. A turn's own stream only runs ahead of it.
import { call, events, json, pause } from "../common/http.js";
import { stored } from "../common/storage.js";

const backOff = (failures) => pause(Math.min(15_000, 500 * 2 ** failures) * (0.5 + Math.random() / 2));
const isGone = (failure) => failure.status === 401 || failure.status === 404;

export class Conversation extends EventTarget {
  pass = null; // the thread's id and token
  threadId = null; // of the messages, which outlast a token
  messages = [];
  outbox = [];
  ratings = {};
  status = "open";
  turns = 0; // how many are being answered
  draft = null; // the reply that is being written
  handingTo = null;
  problem = null; // the name of a label

  #keptOutbox = stored("sessionStorage", "outbox");
  #keptRatings = stored("localStorage", "ratings");
  #streams = new AbortController();
  #heard = 0; // the last seq from the events stream
  #resuming = Promise.resolve();
  #isSending = false;

  constructor(access) {
    super();
    this.access = access;
  }

  /** Takes up the thread from before, if there is one. */
  resume(isOpen) {
    this.#resuming = this.#resuming.then(async () => {
      const pass = this.pass ?? (await this.access.saved(isOpen).catch(() => null));
      if (this.pass) return;
      const kept = this.#keptOutbox.get();
      // What one customer left unsent must not go to the thread of the next who signs in.
      const isOurs = kept && (kept.thread_id ? kept.thread_id === pass?.thread_id : this.access.canRestart);
      if (isOurs && !this.outbox.length) this.outbox = kept.outbox;
      if (pass) this.#use(pass);
      this.#changed(this.access.isRefused?.() ? { problem: "signed_out" } : {});
      this.#sendAll();
    });
  }

  send(text, human = false) {
    const message_id = crypto.getRandomValues(new Uint32Array(4)).join("-");
    this.outbox.push({ body: { text, human, message_id }, state: "sending" });
    this.retry();
  }

  retry() {
    for (const item of this.outbox) if (item.state === "failed") item.state = "sending";
    this.#changed({ problem: this.problem === "offline" ? "offline" : null });
    this.#keepOutbox();
    this.#resuming.then(() => this.#sendAll());
  }

  async rate(seq, rating) {
    const before = this.ratings;
    this.#changed({ ratings: { ...before, [seq]: rating } });
    try {
      await json(this.#path("ratings"), { key: this.pass.token, body: { seq, rating } });
      this.#keptRatings.set({ [this.pass.thread_id]: this.ratings });
    } catch {
      this.#changed({ ratings: before });
    }
  }

  restart() {
    this.#drop();
    this.#clear({ outbox: [], problem: null });
    this.#keepOutbox();
  }

  #path(route) {
    return `v1/threads/${this.pass.thread_id}/${route}`;
  }

  #changed(changes = {}) {
    Object.assign(this, changes);
    this.dispatchEvent(new Event("change"));
  }

  #keepOutbox() {
    const outbox = this.outbox.filter((item) => item.state !== "stored");
    this.#keptOutbox.set(outbox.length ? { thread_id: this.pass?.thread_id, outbox } : null);
  }

  #clear(changes) {
    this.#heard = 0;
    this.threadId = null;
    this.#changed({ messages: [], status: "open", draft: null, ...changes });
  }

  #use(pass) {
    if (this.threadId && this.threadId !== pass.thread_id) {
      this.#clear({ problem: "expired", outbox: this.outbox.filter((item) => item.state !== "stored") });
    }
    Object.assign(this, { pass, threadId: pass.thread_id, ratings: this.#keptRatings.get()?.[pass.thread_id] ?? {} });
    this.#keepOutbox();
    this.#streams.abort();
    this.#streams = new AbortController();
    this.#listen(this.#streams.signal);
  }

  #drop() {
    this.access.forget(this.pass);
    this.#streams.abort();
    this.pass = null;
  }

  #add(message) {
    if (this.messages.some((known) => known.seq === message.seq)) return;
    this.outbox = this.outbox.filter((item) => item.body.message_id !== message.message_id);
    if (message.message_id) this.#keepOutbox();
    this.#reached();
    this.#changed({ messages: [...this.messages, message].sort((one, other) => one.seq - other.seq) });
  }

  #reached() {
    if (this.problem === "offline") this.#changed({ problem: null });
  }

  /** One at a time, so that they arrive in the order in which they were written. */
  async #sendAll() {
    if (this.#isSending) return;
    this.#isSending = true;
    for (let item, failures = 0; (item = this.outbox.find(({ state }) => state === "sending"));) {
      const hadPass = Boolean(this.pass);
      try {
        if (!hadPass) this.#use(await this.access.obtain());
        const options = { key: this.pass.token, body: item.body, accept: "text/event-stream" };
        this.#followTurn(await call(this.#path("chat"), { ...options, signal: this.#streams.signal }));
        [item.state, failures] = ["stored", 0];
        this.#reached();
      } catch (failure) {
        if (isGone(failure) && hadPass) {
          this.#drop();
        } else if (!this.outbox.includes(item)) {
          continue; // it arrived after all, or the customer has started anew
        } else if (failure.mayPass) {
          this.#changed({ problem: "offline" });
          await backOff(failures++);
        } else {
          console.warn(`deskgraph: ${failure.message}`);
          item.state = "failed";
          this.problem = [401, 403].includes(failure.status) ? "signed_out" : null;
        }
      }
      this.#keepOutbox();
      this.#changed();
    }
    this.#isSending = false;
  }

  async #followTurn(response) {
    this.turns++;
    for await (const [name, data] of events(response)) {
      if (name === "delta") this.draft = { author: data.author, text: (this.draft?.text ?? "") + data.text };
      if (name === "reset" || name === "reply") this.draft = null;
      if (name === "reply") this.#add(data);
      if (name === "done") this.status = data.status;
      if (name) this.#changed({ handingTo: name === "handoff" ? data.to : null });
    }
    this.#changed({ turns: this.turns - 1, draft: null, handingTo: null });
  }

  async #listen(signal) {
    for (let failures = 0; !signal.aborted; failures++) {
      try {
        await this.#catchUp(signal);
        failures = 0;
        // A browser opens only six connections to a host, so a tab that nobody looks at holds none.
        if (document.hidden) await pause(30_000);
        else await this.#followThread(signal);
      } catch (failure) {
        if (signal.aborted) return;
        if (isGone(failure)) return this.#renew();
        this.#changed({ problem: "offline" });
      }
      await backOff(failures);
    }
  }

  async #followThread(signal) {
    const hidden = new AbortController();
    document.addEventListener("visibilitychange", () => hidden.abort(), { signal: hidden.signal });
    try {
      const options = { key: this.pass.token, signal: AbortSignal.any([signal, hidden.signal]) };
      for await (const [name, data] of events(await call(this.#path(`events?after=${this.#heard}`), options))) {
        if (name === "message") {
          this.#heard = Math.max(this.#heard, data.seq);
          this.#add(data);
        }
        // A claim or a release brings no message, only a keep-alive.
        if (name ? data.role !== "agent" : this.status !== "open") await this.#catchUp(signal);
      }
    } finally {
      hidden.abort();
    }
  }

  async #catchUp(signal) {
    const { messages, status } = await json(this.#path(`messages?after=${this.#heard}`), {
      key: this.pass.token,
      signal,
    });
    messages.forEach((message) => this.#add(message));
    this.#heard = messages.at(-1)?.seq ?? this.#heard;
    this.#reached();
    this.#changed({ status });
  }

  /** The token has expired, or the thread is gone. Only a back end can give another for the same thread. */
  async #renew() {
    this.#drop();
    if (this.access.canRestart) this.#clear({ problem: this.messages.length ? "expired" : null });
    await pause(2000);
    this.resume(false);
  }
}

// All that the chat knows of one thread. It is dropped whole when the customer changes, so nothing can pass on.
//
// The events stream is the record, and resumes where it broke off. A turn's own stream only runs ahead of it.
import { backOff, call, events, getJson, hasStatus, pause } from "../common/http.js";
import { stored } from "../common/storage.js";

/** @type {Stored<Record<string, Record<string, string>>>} */
const keptRatings = stored("localStorage", "ratings");

export class ChatThread {
  /** It is null until the first message starts the thread. @type {string | null} */
  id = null;
  /** It is null while the desk has refused the last one. @type {string | null} */
  token = null;
  /** @type {Schema["Message"][]} */
  messages = [];
  /** Where the thread stands, as the desk last said. @type {Schema["ChatStatus"] | null} */
  standing = null;
  /** @type {Unsent} */
  unsent = { outbox: [], typed: "", files: [] };
  /** The reply that is being written. @type {Draft | null} */
  draft = null;
  /** @type {string | null} */
  handingTo = null;
  turnsRunning = 0;
  isPressing = false;
  isOffline = false;

  #streams = new AbortController();
  #lastHeardSeq = 0; // Only the events stream and catching up move it.
  #isLive = false;

  /** @param {() => void} onChange @param {() => void} onRefused It is called when the token no longer works. */
  constructor(onChange, onRefused) {
    this.onChange = onChange;
    this.onRefused = onRefused;
  }

  get status() {
    return this.standing?.status ?? "open";
  }

  /** Return the id of the confirmation that the customer can answer now. Any later message ends it. */
  get openQuestion() {
    const asked = this.messages.at(-1)?.confirmation?.id;
    return asked === this.standing?.confirmation?.id && !this.unsent.outbox.length ? asked : null;
  }

  /** Return each reply's rating, by its seq. */
  get ratings() {
    return keptRatings.get()?.[this.id ?? ""] ?? {};
  }

  set ratings(ratings) {
    keptRatings.set({ [this.id ?? ""]: ratings });
    this.onChange();
  }

  get isWriting() {
    return this.turnsRunning > 0 || Boolean(this.standing?.writing);
  }

  /** Return the messages since the customer last began a new conversation. */
  get latestConversation() {
    return this.messages.slice(this.messages.findLastIndex(({ divider }) => divider) + 1);
  }

  /** Use this pass from now on, and follow the thread. @param {Pass} pass */
  open({ thread_id, token }) {
    const isFollowed = Boolean(this.token);
    this.id = thread_id;
    this.token = token;
    if (isFollowed) return;
    this.#streams = new AbortController();
    this.#listen(this.#streams.signal);
  }

  close() {
    this.#streams.abort();
    this.token = null;
  }

  /** Call one of the thread's routes. @type {(route: string, options?: CallOptions) => Promise<Response>} */
  call(route, options) {
    return call(`${this.#path}/${route}`, { key: this.token, ...options });
  }

  /**
   * Post what begins a turn. Once the desk has it, this returns, and `ended` settles when the turn does.
   * @type {(route: string, body: object) => Promise<{ ended: Promise<void> }>}
   */
  async beginTurn(route, body) {
    const response = await this.call(route, { body, accept: "text/event-stream", signal: this.#streams.signal });
    return { ended: this.#followTurn(response) };
  }

  /** Read what is new, unless the events stream is bringing it. */
  async refresh() {
    if (!this.#isLive) await this.#catchUp(this.#streams.signal).catch(() => {});
  }

  /** @param {Partial<ChatThread>} changes */
  change(changes = {}) {
    Object.assign(this, changes);
    this.onChange();
  }

  /** @returns {`v1/threads/${string}`} */
  get #path() {
    return `v1/threads/${encodeURIComponent(this.id ?? "")}`;
  }

  /** @param {Schema["Message"]} message */
  #add(message) {
    if (this.messages.some((known) => known.seq === message.seq)) return;
    this.unsent.outbox = this.unsent.outbox.filter((item) => item.body.message_id !== message.message_id);
    this.change({ messages: [...this.messages, message].sort((one, other) => one.seq - other.seq) });
  }

  /** @param {Response} response */
  async #followTurn(response) {
    this.turnsRunning++;
    for await (const { name, data } of events(response)) {
      if (name === "delta") this.draft = { author: data.author, text: (this.draft?.text ?? "") + data.text };
      if (name === "reset" || name === "reply") this.draft = null;
      if (name === "reply") this.#add(data);
      if (name) this.change({ handingTo: name === "handoff" ? data.to : null });
    }
    this.change({ turnsRunning: this.turnsRunning - 1, draft: null, handingTo: null });
    await this.refresh();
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
        if (hasStatus(error, 401, 404)) return this.onRefused();
        if (!document.hidden) this.change({ isOffline: true });
      }
      await backOff(failures);
    }
  }

  /** @param {AbortSignal} signal */
  async #followThread(signal) {
    const hidden = new AbortController();
    document.addEventListener("visibilitychange", () => hidden.abort(), { signal: hidden.signal });
    try {
      const options = { signal: AbortSignal.any([signal, hidden.signal]) };
      const response = await this.call(`events?after=${this.#lastHeardSeq}&status=true`, options);
      for await (const { name, data } of events(response)) {
        if (name === "message") {
          this.#lastHeardSeq = Math.max(this.#lastHeardSeq, data.seq);
          this.#add(data);
        } else if (name === "status") {
          this.#isLive = true;
          this.change({ standing: data });
        }
      }
    } finally {
      this.#isLive = false;
      hidden.abort();
    }
  }

  /** @param {AbortSignal} signal */
  async #catchUp(signal) {
    const path = /** @type {const} */ (`${this.#path}/messages?after=${this.#lastHeardSeq}`);
    const { messages, ...standing } = await getJson(path, { key: this.token, signal });
    messages.forEach((message) => this.#add(message));
    this.#lastHeardSeq = Math.max(this.#lastHeardSeq, messages.at(-1)?.seq ?? 0);
    this.change(this.#isLive ? { isOffline: false } : { isOffline: false, standing });
  }
}

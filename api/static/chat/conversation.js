// What a customer does in the chat, with no drawing in it.
//
// A message waits in the outbox, under an id of its own, until the desk has it: sending it again is safe.
import { Failure, backOff, hasStatus, isTemporary, messageOf, newMessageId } from "../common/http.js";
import { ThreadHolder } from "./holder.js";

/** @param {OutboxItem} item */
const isToBeSent = (item) => item.state === "sending";
/** Say whether the day's budget is used up, which is too long to wait for. @param {unknown} error */
const isOverBudget = (error) => error instanceof Failure && error.status === 429 && error.retryAfterSeconds > 60;

/** Say where the customer is. The query and the fragment stay behind, since they may hold secrets. */
function aboutBrowser() {
  const { timeZone } = Intl.DateTimeFormat().resolvedOptions();
  return { page: `${location.origin}${location.pathname}`.slice(0, 500), language: navigator.language, zone: timeZone };
}

export class Conversation extends ThreadHolder {
  #isSending = false;

  /** @param {Access} access @param {boolean} sharesPage */
  constructor(access, sharesPage) {
    super(access);
    this.sharesPage = sharesPage;
  }

  /** Take up the thread, and send what a reload has left unsent. @param {boolean} isWanted */
  async resume(isWanted) {
    await super.resume(isWanted);
    this.#sendAll();
  }

  /** @param {string} typed */
  type(typed) {
    this.thread.unsent.typed = typed;
    this.changed();
  }

  /** @param {string} text @param {{ human?: boolean, files?: Schema["Attachment"][] }} more */
  send(text, { human = false, files = [] } = {}) {
    // A "yes" that waits in the outbox must not answer a question that comes meanwhile.
    const seen = this.thread.messages.at(-1)?.seq ?? 0;
    const browser = this.sharesPage ? aboutBrowser() : undefined;
    const body = { text, human, message_id: newMessageId(), seen, browser, attachments: files.map(({ id }) => id) };
    this.thread.unsent.outbox.push({ body, files, state: "sending" });
    this.retry();
  }

  retry() {
    for (const item of this.thread.unsent.outbox) {
      if (item.state === "failed") item.state = "sending";
    }
    this.show(null);
    this.#sendAll();
  }

  /** @param {FormData} form */
  async upload(form) {
    const { unsent } = this.thread;
    this.show(null); // Not afterwards, when that would hide why another file was refused.
    const thread = await this.ownThread(unsent);
    const response = await thread.call("attachments", { body: form, timeoutMs: 300_000 });
    unsent.files.push(await response.json());
    this.changed();
  }

  /** Answer the open confirmation. The desk takes only the first answer. @param {boolean} confirm */
  async confirm(confirm) {
    const { thread } = this;
    const id = thread.openQuestion;
    if (!id || thread.isPressing) return;
    thread.change({ isPressing: true });
    await this.#act(async () => (await thread.beginTurn(`confirmations/${encodeURIComponent(id)}`, { confirm })).ended);
    thread.change({ isPressing: false });
  }

  /** @param {"withdraw" | "restart"} route */
  ask(route) {
    const { thread } = this;
    return this.#act(() => thread.call(route, { body: {} }));
  }

  /** @param {number} seq @param {Schema["Rating"]["rating"]} rating */
  async rate(seq, rating) {
    const { thread } = this;
    const before = thread.ratings;
    thread.ratings = { ...before, [seq]: rating };
    if (!(await this.#act(() => thread.call("ratings", { body: { seq, rating } })))) thread.ratings = before;
  }

  /** Do something on the thread, and say whether it worked. @param {() => Promise<unknown>} work */
  async #act(work) {
    const { thread } = this;
    try {
      await this.ownThread(thread.unsent);
      this.show(null);
      await work();
      return true;
    } catch (error) {
      // After a 409 the thread has moved on, and the customer can see how.
      const isNews = thread === this.thread && !hasStatus(error, 409);
      if (isNews) this.show(isOverBudget(error) ? "over_budget" : "not_confirmed");
      return false;
    } finally {
      thread.refresh();
    }
  }

  /** Send the outbox, one message at a time, so that they arrive in the order in which they were written. */
  async #sendAll() {
    if (this.#isSending) return;
    this.#isSending = true;
    for (let failures = 0; ; ) {
      const { unsent } = this.thread;
      if (!unsent.outbox.some(isToBeSent)) break;
      if (await this.#sendNext(unsent)) failures = 0;
      else await backOff(failures++);
      this.changed();
    }
    this.#isSending = false;
  }

  /** Try the first message in the outbox. Returns false if it is worth trying again. @param {Unsent} unsent */
  async #sendNext(unsent) {
    /** @type {OutboxItem | undefined} */
    let item;
    try {
      const thread = await this.ownThread(unsent);
      item = unsent.outbox.find(isToBeSent);
      if (!item) return true;
      const { ended } = await thread.beginTurn("chat", item.body);
      item.state = "stored";
      thread.isOffline = false;
      // What was over budget can go once a person has the thread, as no agent will read it.
      if (item.body.human) ended.then(() => this.retry());
    } catch (error) {
      if (unsent !== this.thread.unsent) return true;
      if (hasStatus(error, 401, 404)) {
        this.dropToken(this.thread);
        return false;
      }
      if (isTemporary(error) && !isOverBudget(error)) {
        this.thread.change({ isOffline: true });
        return false;
      }
      console.warn(`deskgraph: ${messageOf(error)}`);
      if (item) item.state = "failed";
      this.problem = isOverBudget(error) ? "over_budget" : null;
    }
    return true;
  }
}

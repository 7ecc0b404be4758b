// What an operator has begun to write on each thread. It outlasts a reload, and lasts as long as the tab.
import { storedForMe } from "./session.js";

/** @type {Stored<[threadId: string, draft: OperatorsDraft][]> | undefined} */
let kept;

function allDrafts() {
  kept ??= storedForMe("sessionStorage", "drafts");
  return new Map(kept.get());
}

/** @type {(threadId: string) => OperatorsDraft} */
export const draftOn = (threadId) => allDrafts().get(threadId) ?? { texts: {}, files: [] };

/** Change a thread's draft, and keep it. @type {(threadId: string, change: (draft: OperatorsDraft) => void) => void} */
export function changeDraft(threadId, change) {
  const draft = draftOn(threadId);
  change(draft);
  kept?.set([...allDrafts().set(threadId, draft)]);
}

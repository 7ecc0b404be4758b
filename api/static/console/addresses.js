// The console's addresses, which are #/SECTION/THREAD/VIEW with every part optional.

/** @type {(threadId: string, section?: string) => string} */
export const addressOf = (threadId, section = "threads") => `#/${section}/${encodeURIComponent(threadId)}`;

/** Read a thread's id from its part of an address. @param {string} part */
export function threadIn(part) {
  try {
    return decodeURIComponent(part);
  } catch {
    return part; // It was typed by hand, with a bare percent sign.
  }
}

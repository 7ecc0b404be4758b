// Knows who is signed in, and calls the desk in their name. The key lasts as long as the tab.
import { saveAs } from "../common/files.js";
import { call, getJson, postJson } from "../common/http.js";
import { stored } from "../common/storage.js";

/** @type {Stored<string>} */
export const savedKey = stored("sessionStorage", "console key");
/** The API key names nobody, so whoever uses it gives a name. @type {Stored<string>} */
export const savedName = stored("localStorage", "console name");

/**
 * The answer of /v1/me, with the `name` in which this console acts. `identify` fills it in.
 * @type {Schema["Me"] & { name: string }}
 */
export const me = {
  operator: null,
  name: "",
  desk: "",
  agents: [],
  owners: [],
  queues: [],
  colleagues: [],
  saved_replies: {},
  has_canary: false,
  now: 0,
};
let clockAhead = 0;

/** Return the time by the server's clock, in seconds since 1970. */
export const now = () => Date.now() / 1000 + clockAhead;

/** Ask the desk whose key this is. @param {string | null} key */
export async function identify(key) {
  const answer = await getJson("v1/me", { key });
  clockAhead = answer.now - Date.now() / 1000;
  Object.assign(me, answer, { name: answer.operator ?? savedName.get() ?? "admin" });
}

export function signOut() {
  savedKey.set(null);
  location.reload();
}

/**
 * Get the JSON at a path under /v1/. Empty values are left out of the query.
 * @template {string} Path
 * @param {Path} path
 * @param {Record<string, string | number | null | undefined>} query
 * @param {CallOptions} options
 * @returns {Promise<AnswerAt<`v1/${Path}`, "get">>}
 */
export function get(path, query = {}, options = {}) {
  const search = new URLSearchParams();
  for (const [name, value] of Object.entries(query)) {
    if (value != null && value !== "") search.set(name, String(value));
  }
  // The query has no bearing on the type of the answer.
  const address = /** @type {`v1/${Path}`} */ (`v1/${path}?${search}`);
  return getJson(address, { key: savedKey.get(), ...options });
}

/**
 * Post to a path under /v1/. The timeout is long because the answer may wait for a whole turn.
 * @type {<Path extends string>(path: Path, body: object) => Promise<AnswerAt<`v1/${Path}`, "post">>}
 */
export const post = (path, body) => postJson(`v1/${path}`, body, { key: savedKey.get(), timeoutMs: 600_000 });

/**
 * Call a path under /v1/, for an answer that is not JSON or a body that is a form.
 * @type {(path: string, options?: CallOptions) => Promise<Response>}
 */
export const request = (path, options) => call(`v1/${path}`, { key: savedKey.get(), accept: "*/*", ...options });

/**
 * Save what a path under /v1/ answers as a file with this name.
 * @type {(path: string, name: string) => Promise<void>}
 */
export const download = async (path, name) => saveAs(await request(path), name);

/**
 * Keep a value for the operator who is signed in, apart from anyone else's at this browser.
 * @type {<T>(area: "localStorage" | "sessionStorage", name: string) => Stored<T>}
 */
export const storedForMe = (area, name) => stored(area, `console ${name} of ${me.name}`);

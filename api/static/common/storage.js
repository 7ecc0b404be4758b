// Keeps values in the browser's storage. Where the browser forbids that, a value lasts as long as the page.
import { DESK_URL } from "./http.js";

/**
 * @template T
 * @param {"localStorage" | "sessionStorage"} area
 * @param {string} name
 * @returns {Stored<T>}
 */
export function stored(area, name) {
  const key = `deskgraph ${DESK_URL} ${name}`;
  /** @type {T | null} */
  let inMemory = null;
  return {
    get() {
      try {
        return JSON.parse(window[area].getItem(key) ?? "null") ?? inMemory;
      } catch {
        return inMemory;
      }
    },
    set(value) {
      try {
        if (value === null) window[area].removeItem(key);
        else window[area].setItem(key, JSON.stringify(value));
        inMemory = null;
      } catch {
        inMemory = value;
      }
    },
    watch(onChange) {
      addEventListener("storage", (event) => event.key === key && onChange());
    },
  };
}

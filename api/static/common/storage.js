// A value in "localStorage" or "sessionStorage". Where the browser forbids those, it lasts as long as the page.
import { DESK } from "./http.js";

export function stored(area, name) {
  const key = `deskgraph ${DESK} ${name}`;
  let inMemory = null;
  return {
    get() {
      try {
        return JSON.parse(window[area].getItem(key)) ?? inMemory;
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
  };
}

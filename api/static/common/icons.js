// Line icons on a 24-unit grid.
import { h, svg } from "./dom.js";

const THUMB = "M7 11v9H4v-9zM7 11l4-7c2 0 3 1 2.5 3L13 10h5a2 2 0 0 1 2 2.4l-1.2 6A2 2 0 0 1 16.8 20H7";
export const PATHS = {
  alert: "M12 4l9 16H3zM12 10v4M12 17v.1",
  article: "M6 3h8l4 4v14H6zM14 3v4h4M9 12h6M9 16h6",
  back: "M15 5l-7 7 7 7",
  chart: "M4 20h16M7 16v-5M12 16V5M17 16V9",
  chat: "M6 4h12a3 3 0 0 1 3 3v7a3 3 0 0 1-3 3h-7l-5 4v-4a3 3 0 0 1-3-3V7a3 3 0 0 1 3-3z",
  check: "M5 12.5l4.5 4.5L19 7",
  clip: "M20 11.5l-8 8a5 5 0 0 1-7-7l8-8a3.3 3.3 0 0 1 4.7 4.7l-8 8a1.7 1.7 0 0 1-2.4-2.4l7.2-7.3",
  close: "M6 6l12 12M18 6L6 18",
  down: THUMB,
  download: "M12 4v11M7 11l5 5 5-5M5 20h14",
  fork: "M7 4v16M7 15c0-5 10-2 10-8V4M14 7l3-3 3 3",
  handoff: "M4 12h16M14 6l6 6-6 6",
  inbox: "M3 13l3-8h12l3 8v6H3zM3 13h5l1.5 3h5l1.5-3h5",
  info: "M12 3a9 9 0 1 0 0 18 9 9 0 0 0 0-18zM12 11v5M12 8v.1",
  lock: "M6 11h12v9H6zM8.5 11V8a3.5 3.5 0 0 1 7 0v3",
  next: "M9 5l7 7-7 7",
  person: "M12 4a4 4 0 1 0 0 8 4 4 0 0 0 0-8zM4.5 20c1-7 14-7 15 0",
  plus: "M12 5v14M5 12h14",
  search: "M11 4a7 7 0 1 0 0 14 7 7 0 0 0 0-14zM16 16l5 5",
  settings: "M4 8h9M17 8h3M15 5v6M4 16h3M11 16h9M9 13v6",
  send: "M12 19V5M6 11l6-6 6 6",
  spark: "M12 3l2.2 6.8L21 12l-6.8 2.2L12 21l-2.2-6.8L3 12l6.8-2.2z",
  tool: "M9 7l-5 5 5 5M15 7l5 5-5 5",
  up: THUMB,
};

/** @param {IconName} name */
export const icon = (name) =>
  svg(`svg.icon.icon-${name}`, { viewBox: "0 0 24 24", "aria-hidden": true }, svg("path", { d: PATHS[name] }));

/** @type {(name: IconName, label: string, onclick: () => unknown, more?: Attributes) => HTMLButtonElement} */
export const iconButton = (name, label, onclick, more = {}) =>
  h("button.icon-button", { type: "button", "aria-label": label, title: label, onclick, ...more }, icon(name));

// The card that shows a canary beside the main desk.
import { h, titled } from "../common/dom.js";
import { intervalChart } from "./charts.js";
import { money, numeral, percent, plural } from "./words.js";

/** @type {Record<Schema["Measure"]["name"], (value: number) => string>} */
const FORMATS = {
  no_person: (share) => percent(share, 1),
  helpful: (share) => percent(share, 1),
  cost: money,
  tokens: (count) => numeral(Math.round(count)),
  seconds: (seconds) => seconds.toFixed(2),
};

/** @type {Record<string, string>} */
const TONES = { better: ".up", worse: ".down" };

/** @param {Schema["Comparison"]} comparison */
export function canaryCard({ desk, share, threads, measures }) {
  const about =
    `${desk} takes ${(100 * share).toLocaleString()}% of new threads. These have begun since it last changed. ` +
    "The intervals hold 95 times in 100, however often you look.";
  /** @param {string} variant */
  const heading = (variant) => h("th", titled(variant), h("small", plural(threads[variant], "thread")));
  const head = h("thead", h("tr", h("td"), heading("main"), heading("canary"), h("th", "Verdict")));
  const table = h("table", head, h("tbody", measures.map(drawMeasure)));
  return h("section.card.canary", h("h2", "The canary beside the main desk"), h("p.nothing", about), table);
}

/** @param {Schema["Measure"]} measure */
function drawMeasure({ name, label, is_share, main, canary, verdict }) {
  const format = FORMATS[name];
  const top = is_share ? 1 : Math.max(main.high ?? 0, canary.high ?? 0);

  /** @param {Schema["Estimate"]} estimate */
  function drawEstimate({ mean, low, high }) {
    if (mean == null) return h("td", h("small", "none yet"));
    if (low == null || high == null) return h("td", h("b", format(mean)));
    const range = h("small", `${format(low)} to ${format(high)}`);
    return h("td", h("b", format(mean)), range, intervalChart(low, mean, high, top));
  }

  const chip = h(`span.chip${TONES[verdict] ?? ""}`, titled(verdict));
  return h("tr", h("th", { scope: "row" }, label), drawEstimate(main), drawEstimate(canary), h("td", chip));
}

// The charts are made of plain elements, so that they fit any width and read as lists to a screen reader.
import { h } from "../common/dom.js";
import { numeral } from "./words.js";

/** @type {(part: number, whole: number) => Record<string, string>} */
const shareStyle = (part, whole) => ({ "--share": `${whole ? (100 * part) / whole : 0}%` });

/** Draw horizontal bars, scaled to the longest. @param {Bar[]} bars */
export function barChart(bars) {
  const most = Math.max(...bars.map(({ amount }) => amount));
  const rows = bars.map(({ label, amount, text = numeral(amount) }) =>
    h("li", h("span", label), h("span.track", h("i", { style: shareStyle(amount, most) })), h("b", text)),
  );
  return h("ul.bars", rows);
}

/** Draw some counts over time, at the size of a word. @param {number[]} counts */
export function trendChart(counts) {
  const most = Math.max(...counts);
  const columns = counts.map((count) => h("i", { style: shareStyle(count, most) }));
  return h("span.trend", { role: "img", "aria-label": `Oldest first: ${counts.join(", ")}` }, columns);
}

/**
 * Draw a mean with its interval, on a scale from 0 to `top`.
 * @type {(low: number, mean: number, high: number, top: number) => HTMLElement}
 */
export function intervalChart(low, mean, high, top) {
  /** @param {number} value */
  const place = (value) => `${top ? (100 * value) / top : 0}%`;
  const style = { "--low": place(low), "--mean": place(mean), "--high": place(high) };
  return h("span.interval", { "aria-hidden": true, style }, h("i"), h("b"));
}

/** Draw a column of threads for each bucket, split by whether they needed a person. @param {Bucket[]} buckets */
export function columnChart(buckets) {
  const most = Math.max(...buckets.map(({ threads }) => threads), 1);
  // The top of the scale is chosen so that half of it is a round number too.
  const unit = 10 ** Math.max(0, Math.floor(Math.log10(most / 2)));
  const top = 2 * unit * Math.ceil(most / (2 * unit));
  const labelEvery = Math.ceil(buckets.length / 7);

  const columns = buckets.map(({ day, hour, threads, with_person }, place) => {
    const label = hour ? `${day}, ${hour}` : day;
    const words = `${label}: ${numeral(threads - with_person)} with no person, ${numeral(with_person)} with one`;
    const parts = [
      h("i.person", { style: shareStyle(with_person, top) }),
      h("i", { style: shareStyle(threads - with_person, top) }),
    ];
    const tick = place % labelEvery === 0 && h("small", { "aria-hidden": true }, hour && h("span", hour), day);
    return h("li", { title: words }, h("span.unseen", words), parts, tick);
  });

  const marks = [top, top / 2, 0].map((amount) => h("small", numeral(amount)));
  const scale = h(".scale", { "aria-hidden": true }, marks);
  const legend = h("p.legend", h("i"), "Needed no person", h("i.person"), "Needed a person");
  return [h(".columns", scale, h("ol", columns)), legend];
}

// Two kinds of chart, made of plain elements, so that they fit any width and read as lists to a screen reader.
import { h } from "../common/dom.js";
import { count } from "./words.js";

const share = (part, whole) => ({ "--share": `${whole ? (100 * part) / whole : 0}%` });

/** Rows of `[label, amount]`, or with a third item to show in place of the amount. */
export function bars(rows) {
  const most = Math.max(...rows.map(([, amount]) => amount));
  const row = ([label, amount, text = count(amount)]) =>
    h("li", h("span", label), h("span.track", h("i", { style: share(amount, most) })), h("b", text));
  return h("ul.bars", rows.map(row));
}

/** Each of `buckets` has a `label`, its `threads`, and how many of them were `with_person`. */
export function columns(buckets) {
  const most = Math.max(...buckets.map(({ threads }) => threads), 1);
  const unit = 10 ** Math.max(0, Math.floor(Math.log10(most / 2)));
  const top = 2 * unit * Math.ceil(most / (2 * unit));
  const every = Math.ceil(buckets.length / 7);

  function column({ label, threads, with_person }, place) {
    const words = `${label}: ${count(threads - with_person)} with no person, ${count(with_person)} with one`;
    const parts = [
      h("i.person", { style: share(with_person, top) }),
      h("i", { style: share(threads - with_person, top) }),
    ];
    const tick = place % every === 0 && h("small", { "aria-hidden": true }, label);
    return h("li", { title: words }, h("span.unseen", words), parts, tick);
  }

  const scale = h(
    ".scale",
    { "aria-hidden": true },
    [top, top / 2, 0].map((amount) => h("small", count(amount))),
  );
  const legend = h("p.legend", h("i"), "Needed no person", h("i.person"), "Needed a person");
  return [h(".columns", scale, h("ol", buckets.map(column))), legend];
}

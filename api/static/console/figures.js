// How the desk has done over a period.
import { h, redraw, titled } from "../common/dom.js";
import { icon } from "../common/icons.js";
import { bars, columns } from "./charts.js";
import { button, empty, field, option } from "./parts.js";
import { download, get, now, poll } from "./session.js";
import { count, duration, money, percent, plural, reason, team, tokens, when } from "./words.js";

const PERIODS = {
  1: "Last 24 hours",
  7: "Last 7 days",
  30: "Last 30 days",
  90: "Last 90 days",
  custom: "Between dates",
};
const sum = (amounts) => amounts.reduce((total, amount) => total + amount, 0);

export function figuresScreen(signal) {
  const choice = h(
    "select",
    { "aria-label": "Period" },
    Object.entries(PERIODS).map((pair) => option(...pair)),
  );
  choice.value = 7;
  const today = new Date().toLocaleDateString("sv"); // Sweden writes dates as ISO 8601 does
  const [first, last] = [today, today].map((value) => h("input", { type: "date", value, required: true }));
  const dates = h(".dates", { hidden: true }, field("From", first), field("To", last));
  const exporting = button(
    "",
    () => download("corrections.csv", "corrections.csv"),
    icon("download"),
    "Export corrections",
  );
  const controls = h(".buttons", { onchange: () => refresh() }, dates, choice, exporting);
  const body = h("div");

  function period() {
    dates.hidden = choice.value !== "custom";
    const at = (input, time) => new Date(`${input.value || today}T${time}`) / 1000;
    if (!dates.hidden) return { since: at(first, "00:00"), until: at(last, "23:59:59") };
    const start = new Date(now() * 1000);
    if (choice.value === "1") start.setHours(start.getHours() - 23, 0, 0, 0);
    else start.setHours(-24 * (choice.value - 1), 0, 0, 0);
    return { since: start / 1000, until: now() };
  }

  async function load() {
    const asked = period();
    const [figures, { questions }] = await Promise.all([get("figures", asked), get("gaps", asked)]);
    redraw(body, [{ figures, questions, buckets: bucketsOf(figures.hours, asked) }], draw);
  }

  const failed = ({ message }) => redraw(body, [message], () => empty("alert", "The figures cannot be shown", message));
  const refresh = poll(15, signal, load, failed);
  const top = h("header", h("h1", "Figures"), controls);
  return { element: h(".figures", { tabindex: 0 }, h("div", top, body)) };
}

/** By the hour for a day or two, and else by the reader's own days. */
function bucketsOf(hours, { since, until }) {
  const hourly = until - since <= 2 * 86_400;
  const starts = [];
  for (const at = new Date(since * 1000); at / 1000 <= until;) {
    starts.push(new Date(at));
    if (hourly) at.setTime(+at + 3_600_000);
    else at.setDate(at.getDate() + 1);
  }
  const style = hourly ? { hour: "numeric" } : { day: "numeric", month: "short" };
  const buckets = starts.map((start) => ({
    label: start.toLocaleString(undefined, style),
    threads: 0,
    with_person: 0,
  }));
  for (const hour of hours) {
    const bucket =
      buckets[
        Math.max(
          0,
          starts.findLastIndex((start) => start / 1000 <= hour.start),
        )
      ];
    bucket.threads += hour.threads;
    bucket.with_person += hour.with_person;
  }
  return buckets;
}

function draw({ figures, questions, buckets }) {
  const { threads, escalations, handoffs, first_replies, mean_first_reply, ratings, usage, tags, scores } = figures;
  const card = (title, content, nothing, classes = "") =>
    h(`section.card${classes}`, h("h2", title), content || h("p.nothing", nothing));
  const chart = (title, rows, nothing) => card(title, rows.some(([, amount]) => amount) && bars(rows), nothing);
  const wait = ({ up_to, count }, place) => {
    const from = place > 0 && duration(first_replies[place - 1].up_to);
    return [!up_to ? `Over ${from}` : from ? `${from} to ${duration(up_to)}` : `Within ${duration(up_to)}`, count];
  };
  const spent = ([agent, used]) => {
    const bill = used.cost === null ? "" : ` · cost ${money(used.cost)}`;
    return hasTokens
      ? [team(agent), tokens(used), count(tokens(used)) + bill]
      : [team(agent), used.calls, plural(used.calls, "call")];
  };
  const hasTokens = Object.values(usage).some(tokens);
  const byScore = (counts) => [5, 4, 3, 2, 1].map((score) => [`${score} of 5`, counts[score] ?? 0]);

  return h(
    ".cards",
    h(".headlines", headlines(figures)),
    card("Threads", threads > 0 && columns(buckets), "No thread began in this period.", ".wide"),
    chart(
      "Escalations by reason",
      Object.entries(escalations).map(([name, amount]) => [reason(name), amount]),
      "Nothing was escalated.",
    ),
    chart(
      "Handoffs between agents",
      handoffs.map((move) => [`${team(move.source)} → ${team(move.target)}`, move.count]),
      "No agent handed over.",
    ),
    card(
      "Questions that no article answered",
      questions.length > 0 && gaps(questions),
      "Every search found an answer.",
      ".wide",
    ),
    chart(
      "Time to a person's first reply",
      mean_first_reply === null ? [] : first_replies.map(wait),
      "No person has replied to an escalation.",
    ),
    chart(
      "Tokens and cost by agent",
      Object.entries(usage)
        .map(spent)
        .sort((one, other) => other[1] - one[1]),
      "No model was asked.",
    ),
    chart(
      "Ratings",
      [
        ["Helpful", ratings.up ?? 0],
        ["Not helpful", ratings.down ?? 0],
      ],
      "No reply was rated.",
    ),
    chart(
      "Approvals",
      Object.entries(figures.decisions).map(([name, amount]) => [titled(name), amount]),
      "No call was decided.",
    ),
    Object.entries(tags).map(([stage, counts]) => chart(`Wrap-up: ${stage}`, Object.entries(counts))),
    Object.entries(scores).map(([stage, counts]) => chart(`Wrap-up: ${stage}`, byScore(counts))),
  );
}

function headlines({ threads, with_person, first_replies, mean_first_reply, ratings: { up = 0, down = 0 }, usage }) {
  const headline = (title, value, words) =>
    h(".card.headline", h("span", title), h("b", value || "–"), h("span", words));
  const used = Object.values(usage);
  const bill = used.some(({ cost }) => cost !== null) ? `, cost ${money(sum(used.map(({ cost }) => cost ?? 0)))}` : "";
  const replies = sum(first_replies.map(({ count }) => count));
  return [
    headline(
      "Needed no person",
      threads && percent(threads - with_person, threads),
      `${count(threads - with_person)} of ${plural(threads, "thread")}`,
    ),
    headline(
      "A person's first reply",
      replies && duration(mean_first_reply),
      replies ? `mean of ${plural(replies, "escalation")}` : "none yet",
    ),
    headline("Rated helpful", up + down && percent(up, up + down), `${count(up)} of ${plural(up + down, "rating")}`),
    headline("Tokens", count(sum(used.map(tokens))), plural(sum(used.map(({ calls }) => calls)), "call") + bill),
  ];
}

function gaps(questions) {
  const row = ({ question, count: times, thread_id, at }) =>
    h(
      "tr",
      h("td", h("a", { href: `#/threads/${thread_id}`, dir: "auto" }, question || "(empty)")),
      h("td", count(times)),
      h("td", when(at)),
    );
  const head = h(
    "tr",
    ["Question", "Times", "Last asked"].map((name) => h("th", name)),
  );
  return h("table.gaps", h("thead", head), h("tbody", questions.map(row)));
}

// A job's totals, each over a chart of its pace.

import { h } from "./dom.js";
import { count, duration, moment, rate, size } from "./format.js";
import { choice, section } from "./parts.js";

export const SPANS = [
  [2, "10 min"],
  [60, "5 h"],
  [900, "3 days"],
]; // by the seconds of a sample
const FEWEST_SAMPLES = 30;
const LATELY_SECONDS = 10;
const HEIGHT = 100;
const CHARTS = [
  ["Pages", "pages", "pages"],
  ["Rows", "rows", "rows"],
  ["Failed", "failed", "failures"],
];

const sum = (numbers) => numbers.reduce((total, each) => total + each, 0);

export function throughput(summary, history, view, change) {
  const step = history[1].time - history[0].time;
  // The last sample is still filling, and the empty time before a young job is not worth the room.
  const first = history.findIndex((each) => each.pages || each.rows || each.failures);
  const samples = history.slice(
    Math.min(Math.max(first - 1, 0), history.length - FEWEST_SAMPLES),
    -1,
  );
  const pointed = view.pointer === null ? null : Math.round(view.pointer * (samples.length - 1));

  const chart = ([title, total, field]) => {
    const rates = samples.map((sample) => sample[field] / step);
    const peak = Math.max(...rates);
    const lately = rates.slice(-Math.ceil(LATELY_SECONDS / step));
    const pace =
      pointed === null
        ? rate(sum(lately) / lately.length)
        : `${rate(rates[pointed])} at ${moment(samples[pointed].time)}`;
    return h(
      "figure.chart",
      { class: field, "data-empty": summary[total] || peak ? null : "" },
      h(
        "figcaption",
        {},
        h("span.name", {}, title),
        h("strong", {}, count(summary[total])),
        h("span.pace", {}, pace),
      ),
      plot(rates, peak, field === "failures" ? ticks : area, pointed, change),
      h(
        "div.axis",
        {},
        h("span", {}, `last ${duration((samples.length + 1) * step)}`),
        h("span", {}, peak > 0 && `peak ${rate(peak)}`),
      ),
    );
  };
  const spans = choice("Time span", SPANS, view.step, (step) => change({ step }));
  return section("Throughput", spans, h("div.charts", {}, CHARTS.map(chart)), facts(summary));
}

function plot(rates, peak, shape, pointed, change) {
  const last = rates.length - 1;
  const points = rates.map((each, x) => [x, Math.round(HEIGHT * (1 - each / (peak || 1)))]);
  const onpointermove = ({ clientX, currentTarget }) => {
    const { left, width } = currentTarget.getBoundingClientRect();
    change({ pointer: Math.min(1, Math.max(0, (clientX - left) / width)) });
  };
  return h(
    "svg",
    {
      viewBox: `0 0 ${last} ${HEIGHT}`,
      preserveAspectRatio: "none",
      "aria-hidden": true,
      onpointermove,
      onpointerleave: () => change({ pointer: null }),
    },
    shape(points),
    pointed !== null && h("line", { x1: pointed, x2: pointed, y2: HEIGHT }),
  );
}

function area(points) {
  return [
    h("polygon", { points: `0,${HEIGHT} ${points.join(" ")} ${points.length - 1},${HEIGHT}` }),
    h("polyline", { points: points.join(" ") }),
  ];
}

/** For what comes singly, of which a line would make a saw. */
function ticks(points) {
  const strokes = points.map((point) => `M${point} V${HEIGHT}`);
  return h("path", { d: `M0,${HEIGHT} H${points.length - 1} ${strokes.join(" ")}` });
}

function facts(summary) {
  const fact = ([name, value, show = count]) =>
    value > 0 && h("div", { key: name }, h("dt", {}, name), h("dd", {}, show(value)));
  const all = [
    ["Flows waiting", summary.waiting],
    ["Rounds", summary.rounds],
    ["Requests", summary.requests],
    ["Retries", summary.retries],
    ["From cache", summary.cached],
    ["Received", summary.bytes, size],
    ["Duplicates", summary.duplicates],
    ["Skipped", summary.skipped],
    ["Caught", summary.caught],
    ["Rejected rows", sum(Object.values(summary.rejected_rows))],
  ];
  return h("dl.facts", {}, all.map(fact));
}

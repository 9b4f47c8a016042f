// A job's latest rows and its log, newest first.

import { h } from "./dom.js";
import { moment, shorten } from "./format.js";
import { choice, pane, scraped, section, table } from "./parts.js";

const MAX_COLUMNS = 30;
const MAX_CELL = 300;

const isRecord = (row) => row !== null && Object.getPrototypeOf(row) === Object.prototype;
const topicOf = ({ kind, name }) => `${kind} ${name}`;

export function latestRows(topics, view, change) {
  if (!topics.length) return null;
  const chosen = topics.find((each) => topicOf(each) === view.topic) ?? topics[0];
  const options = topics.map((each) => [
    topicOf(each),
    shorten(each.kind === "stream" ? topicOf(each) : each.name, 40),
  ]);
  const rows = chosen.rows.map((row) => (isRecord(row) ? row : { value: row })).reverse();
  const columns = [...new Set(rows.flatMap(Object.keys))]
    .slice(0, MAX_COLUMNS)
    .map((name) => [
      shorten(name, 40),
      (row) => cell(Object.hasOwn(row, name) ? row[name] : null),
      rows.some((row) => typeof row[name] === "number") ? "number" : "value",
    ]);
  return section(
    "Latest rows",
    choice("Output or stream", options, topicOf(chosen), (topic) => change({ topic })),
    pane(
      "Rows",
      { key: topicOf(chosen), class: "feed" },
      table(columns, rows, () => "row"),
    ),
  );
}

function cell(value) {
  if (value === null) return h("span.faint", {}, "null");
  return scraped(typeof value === "string" ? value : JSON.stringify(value), MAX_CELL);
}

export function log(lines) {
  const entry = ({ number, time, source, message }) =>
    h(
      "li",
      { key: `${number} ${time}`, "data-source": source },
      h("time", {}, moment(time)),
      h("span.source", {}, source),
      h("bdi", {}, message),
    );
  const list = h("ol.log", {}, lines.toReversed().map(entry));
  return lines.length > 0 && section("Log", null, pane("Lines", { class: "feed" }, list));
}

// A job's latest rows and its log, newest first.

import { h } from "./dom.js";
import { moment, shorten } from "./format.js";
import { advice, choice, pane, section } from "./parts.js";
import { rowTable } from "./rows.js";

const topicOf = ({ kind, name, table }) => JSON.stringify([kind, name, table]);

function labelOf({ kind, name, table }) {
  return shorten(kind === "stream" ? `stream ${name}` : table ? `${name} · ${table}` : name, 40);
}

export function latestRows(topics, view, change) {
  if (!topics.length) return null;
  const chosen = topics.find((each) => topicOf(each) === view.topic) ?? topics[0];
  const options = topics.map((each) => [topicOf(each), labelOf(each)]);
  return section(
    "Latest rows",
    choice("Output or stream", options, topicOf(chosen), (topic) => change({ topic })),
    pane("Rows", { key: topicOf(chosen), class: "rows feed" }, rowTable(chosen.rows.toReversed())),
  );
}

export function log(lines) {
  const entry = ({ number, time, source, message }) =>
    h(
      "li",
      { key: `${number} ${time}`, "data-source": source },
      h("time", {}, moment(time)),
      h("span.source", {}, source),
      h("bdi", {}, source === "daemon" ? advice(message) : message),
    );
  const list = h("ol.log", {}, lines.toReversed().map(entry));
  return lines.length > 0 && section("Log", null, pane("Lines", { class: "feed" }, list));
}

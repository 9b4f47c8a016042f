// A job's runs and rounds: when they were, how they went, and when the next is due.

import * as api from "./api.js";
import { h } from "./dom.js";
import { count, counted, duration, fromNow, moment } from "./format.js";
import { advice, errors, note, pane, section, table } from "./parts.js";

const A_PAGE = 20;
const WORDS = { given_up: "given up", running: "not ended" };

const outcome = (name) => h("span.outcome", { "data-outcome": name }, WORDS[name] ?? name);
const relative = (seconds) => h("time", { title: moment(seconds) }, fromNow(seconds));

/** A bar for each of the last runs or rounds. Those that went wrong are taller. */
export function strip({ recent }) {
  const good = recent.filter((each) => each === "ok").length;
  const label = `${good} of the last ${recent.length} were ok`;
  const bars = recent.map((each) => h("span", { "data-outcome": each }));
  return (
    recent.length > 1 && h("span.strip", { role: "img", "aria-label": label, title: label }, bars)
  );
}

export const lastRun = ({ last }) => last && [outcome(last.outcome), " ", relative(last.ended)];

export function nextDue({ next_due, is_overdue }) {
  return next_due && h("span", { class: is_overdue ? "bad" : null }, relative(next_due));
}

export function history(job, page) {
  // The number below which each page after the first begins.
  const cursors = page.view.cursors ?? [];
  const query = { last: A_PAGE + 1, ...(cursors.length && { before: cursors.at(-1) }) };
  const { value, error } = page.query(["history", job.name], [page.details.asOf, query], () =>
    api.part(job.name, "history", query),
  );
  if (error) return section("History", null, note(error.message));
  if (!value?.length) return null;
  const entries = value.slice(0, A_PAGE);
  const to = (label, isOpen, next) =>
    h(
      "button",
      { "aria-disabled": !isOpen, onclick: () => isOpen && page.change({ cursors: next }) },
      label,
    );
  const hasOlder = value.length > A_PAGE;
  const buttons = [
    to("Newer", cursors.length > 0, cursors.slice(0, -1)),
    to("Older", hasOlder, [...cursors, entries.at(-1).number]),
  ];
  return section(
    "History",
    (hasOlder || cursors.length > 0) && h("div.choice", {}, buttons),
    pane(
      "Runs and rounds",
      { class: "short" },
      table(COLUMNS, entries, (entry) => entry.number),
    ),
  );
}

const COLUMNS = [
  ["Began", (entry) => moment(entry.began)],
  ["What", ({ kind, schedule }) => (schedule ? `${kind} of ${schedule}` : kind)],
  ["Outcome", (entry) => outcome(entry.outcome)],
  ["Took", ({ began, ended }) => (ended === null ? "–" : duration(ended - began)), "number"],
  ["Pages", (entry) => count(entry.pages), "number"],
  ["Rows", (entry) => count(entry.rows), "number"],
  ["Failed", (entry) => errors(entry.failed), "number"],
  [
    "Notes",
    ({ troubles, fields }) => [troubles.map((text) => h("p", {}, advice(text))), fared(fields)],
    "words",
  ],
];

function fared(fields) {
  const all = Object.entries(fields);
  const lacking = all.filter(([, counts]) =>
    Object.entries(counts).some(([how, n]) => n && how !== "found"),
  );
  const summary = lacking.length
    ? `${lacking.length} of ${counted(all.length, "field")} not always found`
    : `${counted(all.length, "field")}, always found`;
  const line = ([name, counts]) => {
    const parts = Object.entries(counts).map(([how, n]) => `${count(n)} ${how}`);
    return h("li", {}, h("code", {}, name), ` ${parts.join(", ")}`);
  };
  return all.length > 0 && h("details", {}, h("summary", {}, summary), h("ul", {}, all.map(line)));
}

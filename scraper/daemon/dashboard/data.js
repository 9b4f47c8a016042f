// A job's outputs: browsing their rows, and downloading them.

import * as api from "./api.js";
import { control } from "./controls.js";
import { h } from "./dom.js";
import { count, counted, moment, shorten, size } from "./format.js";
import { note, pager, pane, section } from "./parts.js";
import { rowTable } from "./rows.js";

const OUTPUTS_A_PAGE = 20;
const ROWS_A_PAGE = 50;

function outputsOf(job, page) {
  const start = page.view.firstOutput ?? 0;
  // Thousands of outputs take long to list, so that is not repeated for every row that comes.
  const hasMany = Object.keys(job.summary?.outputs ?? {}).length > OUTPUTS_A_PAGE;
  const state = hasMany ? [job.status, job.last, page.details.period] : page.details.asOf;
  return page.query(["outputs", job.name], [state, start], async () => {
    const list = await api.part(job.name, "outputs", { start, count: OUTPUTS_A_PAGE });
    if (start >= list.total) page.view.firstOutput = 0; // A new run has fewer.
    return list;
  });
}

const isOnServer = (output) => output.format === "postgres";

/** Whether the rows for a path can be seen under Data. */
export function isBrowsable(path, job, page) {
  const output = outputsOf(job, page).value?.outputs.find((each) => each.path === path);
  return !output || output.is_local || isOnServer(output);
}

export function data(job, page) {
  const { value, error } = outputsOf(job, page);
  if (error) return section("Data", null, note(error.message));
  if (!value?.total) return null;
  const entries = value.outputs.flatMap((output) => entriesOf(output, job));
  const readable = entries.filter((entry) => entry.isServed);
  const chosen = readable.find((entry) => entry.key === page.view.output) ?? readable[0];
  const turn = (firstOutput) => page.change({ firstOutput, firstRow: 0 });
  return section(
    "Data",
    pager(
      "Outputs",
      { start: page.view.firstOutput ?? 0, size: OUTPUTS_A_PAGE, total: value.total },
      turn,
    ),
    pane(
      "Outputs",
      { class: "short" },
      h(
        "ul.outputs",
        {},
        entries.map((entry) => line(entry, entry === chosen, job, page)),
      ),
    ),
    chosen && rows(chosen, job, page),
  );
}

/** The file at an output's path, and the new rows if they are beside it. */
function entriesOf(output, job) {
  const { id, path, table, file, new_file } = output;
  const name = table ? `${path} · ${table}` : path;
  const written = `${counted(output.rows, "row")} in this run`;
  const isEarlier = new_file || Object.hasOwn(job.summary?.held_back ?? {}, path);
  const absent = output.is_local ? "no file to show" : "not on this machine";
  const isServed = Boolean(file) || isOnServer(output);
  const facts = [isEarlier ? "from an earlier run" : written, !isServed && absent];
  const tag = job.status === "running" || job.status === "stopped" ? "collecting" : "held back";
  return [
    { key: id, output, name, file, isServed, isNew: false, facts },
    new_file && {
      key: `${id} new`,
      output,
      name,
      file: new_file,
      isServed: true,
      isNew: true,
      facts: [written],
      tag,
    },
  ].filter(Boolean);
}

function line({ key, output, name, file, isServed, isNew, facts, tag }, isChosen, job, page) {
  const choose = () => page.change({ output: key, firstRow: 0 });
  const about = [...facts, file && !output.table && size(file.size), file && moment(file.modified)];
  const download = () => api.download(job.name, output, isNew);
  const label = h("bdi", {}, shorten(name, 120));
  return h(
    "li",
    { key },
    isServed ? h("button.name", { "aria-pressed": isChosen, onclick: choose }, label) : label,
    tag && h("span.tag", {}, tag),
    h("span.faint", {}, about.filter(Boolean).join(" · ")),
    isServed && control(job, "Download", page, download, { of: tag ? `${name}, ${tag}` : name }),
  );
}

function rows({ key, output, file, isNew }, job, page) {
  const start = page.view.firstRow ?? 0;
  // To find a row far into a file takes long, so such a page is not read again as the file grows.
  const state = file ?? [output.rows, job.status, job.last?.ended];
  const asOf = [start, page.view.turns, (start === 0 || job.status !== "running") && state];
  const read = (first) =>
    api.part(job.name, `outputs/${output.id}/rows`, {
      new: isNew,
      start: first,
      count: ROWS_A_PAGE,
    });
  const { value, error, isLoading } = page.query(["rows", job.name, key], asOf, async () => {
    const found = await read(start);
    // A shorter file may have taken its place.
    return found.rows.length || !start ? found : read(0);
  });
  if (error) return note(error.message);
  if (!value) return note("Reading…");
  if (!value.rows.length) return note("It has no rows.");
  const turn = (firstRow) => page.change({ firstRow, turns: (page.view.turns ?? 0) + 1 });
  const place = { start: value.start, size: ROWS_A_PAGE, hasMore: value.has_more };
  const range = `Rows ${count(value.start + 1)} to ${count(value.start + value.rows.length)}`;
  return [
    pane(
      "Rows of the output",
      { key: `${key} ${value.start}`, class: "rows", "aria-busy": isLoading },
      rowTable(value.rows),
    ),
    h("footer", {}, note(range), pager("Rows", place, turn)),
  ];
}

// Rows as a table.

import { h } from "./dom.js";
import { shorten } from "./format.js";
import { scraped, table } from "./parts.js";

const MAX_COLUMNS = 30;
const MAX_CELL = 300;

const isRecord = (row) => row !== null && Object.getPrototypeOf(row) === Object.prototype;

export function rowTable(values) {
  const rows = values.map((row) => (isRecord(row) ? row : { value: row }));
  const names = [...new Set(rows.flatMap(Object.keys))];
  const columns = names
    .slice(0, MAX_COLUMNS)
    .map((name) => [
      shorten(name, 40),
      (row) => cell(Object.hasOwn(row, name) ? row[name] : null),
      rows.some((row) => typeof row[name] === "number") ? "number" : "value",
    ]);
  const more = names.length - columns.length;
  return table(more ? [...columns, [`and ${more} more`, () => "…"]] : columns, rows, () => "row");
}

function cell(value) {
  if (value === null) return h("span.faint", {}, "null");
  return scraped(typeof value === "string" ? value : JSON.stringify(value), MAX_CELL);
}

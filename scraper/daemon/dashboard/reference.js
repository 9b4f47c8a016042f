// What a spec can use, to look up while editing.

import * as api from "./api.js";
import { h } from "./dom.js";
import { note, pane, section } from "./parts.js";

export function reference(page) {
  const { value, error } = page.query("reference", null, api.reference);
  const { lookup = "" } = page.view;
  const sought = lookup.toLowerCase();
  const entry = ({ name, kind, summary, text }) =>
    h(
      "details.help",
      { key: `${kind} ${name}` },
      h(
        "summary",
        {},
        h("code", {}, kind === "function" ? `${name}()` : name),
        " ",
        h("span.faint", {}, summary),
      ),
      h("pre", {}, text),
    );
  const found = value
    ?.filter(({ name, summary }) => `${name} ${summary}`.toLowerCase().includes(sought))
    .toSorted((a, b) => b.name.startsWith(sought) - a.name.startsWith(sought));
  const label = "Find a node or a function";
  const oninput = ({ target }) => page.change({ lookup: target.value });
  return section(
    "Reference",
    h("input", {
      type: "search",
      "aria-label": label,
      placeholder: label,
      size: 26,
      value: lookup,
      oninput,
    }),
    error && note(error.message),
    found &&
      (found.length
        ? pane("Nodes and functions", { class: "short" }, found.map(entry))
        : note("Nothing fits.")),
  );
}

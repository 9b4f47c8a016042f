// What several views are made of.

import { h } from "./dom.js";
import { count, shorten } from "./format.js";

export const addressOf = (name) => `#/jobs/${encodeURIComponent(name)}`;
export const status = (name) => h("span.status", { "data-status": name }, name);
export const note = (...words) => h("p.note", {}, words);
export const errors = (number) => h("span", { class: number ? "bad" : "faint" }, count(number));

export function section(title, tools, ...content) {
  return h(
    "section",
    { key: title, "aria-label": title },
    h("header", {}, h("h2", {}, title), tools),
    content,
  );
}

/** A part that scrolls by itself, also by keyboard. */
export function pane(label, attributes, ...content) {
  const scrollable = { key: label, role: "group", "aria-label": label, tabindex: 0 };
  return h("div.pane", { ...scrollable, ...attributes }, content);
}

/** A column is `[heading, cell of an item, class]`. */
export function table(columns, items, keyOf = (item) => item.name) {
  const headings = columns.map(([heading, , kind]) => h("th", { class: kind }, heading));
  const cells = (item) => columns.map(([, cell, kind]) => h("td", { class: kind }, cell(item)));
  const rows = items.map((item) => h("tr", { key: keyOf(item) }, cells(item)));
  return h("table", {}, h("thead", {}, h("tr", {}, headings)), h("tbody", {}, rows));
}

/** An option is `[value, label]`. */
export function choice(label, options, chosen, choose) {
  const button = ([value, text]) =>
    h(
      "button",
      { key: value, "aria-pressed": value === chosen, onclick: () => choose(value) },
      text,
    );
  return h("div.choice", { role: "group", "aria-label": label }, options.map(button));
}

/** Text from outside. It is a link only if all of it is an http or https URL. */
export function scraped(text, length) {
  const shown = shorten(text, length);
  if (!/^https?:\/\/\S+$/i.test(text) || !URL.canParse(text)) return h("bdi", {}, shown);
  return h("a", { href: text, target: "_blank", rel: "noopener noreferrer", dir: "ltr" }, shown);
}

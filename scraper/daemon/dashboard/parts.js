// What several views are made of.

import { h } from "./dom.js";
import { count, shorten } from "./format.js";

export const addressOf = (name) => `#/jobs/${encodeURIComponent(name)}`;
export const status = (name) => h("span.status", { "data-status": name }, name);
export const note = (...words) => h("p.note", {}, words);
export const errors = (number) => h("span", { class: number ? "bad" : "faint" }, count(number));

/**
 * What it does may put another button in its place, as Start takes that of Stop. So it ignores the
 * second half of a double click, and a key that is held down.
 */
export function button(label, press, { isBusy = false, ...attributes } = {}) {
  const handlers = {
    onclick(event) {
      if (!isBusy && event.detail < 2) press();
    },
    onkeydown(event) {
      if (event.repeat && event.key === "Enter") event.preventDefault();
    },
  };
  // Unlike `disabled`, this leaves the keyboard's focus where it is.
  return h("button.action", { "aria-disabled": isBusy, ...handlers, ...attributes }, label);
}

export function notice(tone, title, remark, texts = [], buttons = []) {
  const actions = buttons.filter(Boolean);
  return h(
    "div.notice",
    { key: title, class: tone },
    h("p", {}, h("strong", {}, title), " ", remark),
    texts.map((text) => h("pre", { tabindex: 0 }, advice(text))),
    actions.length > 0 && h("div.actions", {}, actions),
  );
}

/** The daemon's messages are written for a terminal. On this page, a button or a field does it. */
export function advice(text) {
  return text
    .replace(/`(scraper run )?--fresh`|(?<= with )--fresh/g, "“Start afresh”")
    .replace(/give `[^`=]+=…`/g, "give it under Args")
    .replace("`scraper nodes` lists", "the editor's Reference lists");
}

/** Buttons that turn pages. Without a `total`, `turn` is given -1 for the last page. */
export function pager(label, { start, size, total, hasMore = start + size < total }, turn) {
  if (!start && !hasMore) return null;
  const last = total === undefined ? -1 : Math.floor((total - 1) / size) * size;
  const to = (text, target, isOpen) =>
    h("button", { "aria-disabled": !isOpen, onclick: () => isOpen && turn(target) }, text);
  const range = total && `${count(start + 1)} to ${count(Math.min(start + size, total))}`;
  return h(
    "div.choice",
    { role: "group", "aria-label": `Pages of ${label.toLowerCase()}` },
    total && h("span.faint", {}, `${range} of ${count(total)}`),
    to("First", 0, start > 0),
    to("Previous", Math.max(0, start - size), start > 0),
    to("Next", start + size, hasMore),
    to("Last", last, hasMore),
  );
}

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

export function missingJob(name) {
  const back = h("a", { href: "#/" }, "See all jobs");
  return h("article", {}, h("h1", {}, name), note("There is no such job. ", back));
}

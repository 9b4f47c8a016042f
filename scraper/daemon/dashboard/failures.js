// A job's failed flows, by node and cause. An open group lists all of its own, a page at a time.

import * as api from "./api.js";
import { retry } from "./controls.js";
import { h } from "./dom.js";
import { count } from "./format.js";
import { pager, pane, scraped, section } from "./parts.js";

const A_PAGE = 25;

export function failures(groups, job, page) {
  const list = groups.map((each) => group(each, job, page));
  return groups.length > 0 && section("Failures", retry(job, page), pane("Groups", {}, list));
}

function group({ node, place, kind, cause, count: total, examples }, job, page) {
  const key = JSON.stringify([place, kind, cause]);
  // For each group that is open, the first failure shown.
  const starts = page.view.failures ?? {};
  const turn = (first) => page.change({ failures: { ...page.view.failures, [key]: first } });
  const start = starts[key] < total ? starts[key] : 0;
  const isListed = starts[key] !== undefined && total > examples.length;
  // Each page takes a pass over all failures, so a full one is not read again while more come.
  const asOf = [start, job.since, Math.min(total, start + A_PAGE)];
  const load = () =>
    api.part(job.name, "failures/all", { place, kind, cause, start, count: A_PAGE });
  const { value, error } = isListed ? page.query(["failures", job.name, key], asOf, load) : {};
  return h(
    "details.failure",
    { key, ontoggle: ({ target }) => turn(target.open ? 0 : undefined) },
    h(
      "summary",
      {},
      h("strong.bad", {}, count(total)),
      h("span.cause", {}, h("span.tag", {}, kind), h("bdi", {}, cause)),
      h("span.code.faint", {}, `${node} at ${place}`),
    ),
    isListed && pager("Failures", { start, size: A_PAGE, total }, turn),
    h(
      "ul",
      {},
      error ? h("li.bad", {}, error.message) : (value?.failures ?? examples).map(failure),
    ),
  );
}

function failure({ url, message, traceback }) {
  return h(
    "li",
    {},
    url && h("div.code", {}, scraped(url, 200)),
    h("bdi", {}, url ? message.replace(`${url}: `, "") : message),
    traceback && h("pre", { tabindex: 0 }, traceback),
  );
}

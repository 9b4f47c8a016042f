// What has gone wrong: with a job's files, with its process, and with its flows.

import { h } from "./dom.js";
import { count, counted, moment } from "./format.js";
import { pane, scraped, section } from "./parts.js";

function notice(tone, title, remark, texts) {
  return h(
    "div.notice",
    { key: title, class: tone },
    h("p", {}, h("strong", {}, title), " ", remark),
    texts.map((text) => h("pre", { tabindex: 0 }, text)),
  );
}

export const hasErrors = (job) => job.problems.some((problem) => problem.severity === "error");

export function diagnostics(job) {
  const texts = job.problems.map((problem) => problem.text);
  if (!hasErrors(job)) {
    return texts.length > 0 && notice("warning", `${counted(texts.length, "warning")}.`, "", texts);
  }
  return job.version
    ? notice("error", "The edit was rejected.", "The job keeps its last good version.", texts)
    : notice("error", "The spec was rejected.", "It is checked again when you save it.", texts);
}

export function crash({ error, restart_at }) {
  const remark = restart_at && `It starts again at ${moment(restart_at)}.`;
  return error !== null && notice("error", "The job has failed.", remark, [error]);
}

/** Why the run is troubled, apart from failed flows, which have a section of their own. */
export const troublesOf = ({ summary }) => [
  ...(summary?.troubles ?? []),
  ...Object.keys(summary?.rejected_rows ?? {}).map((path) => `${path} rejected rows`),
];

export function troubled(job) {
  const reasons = troublesOf(job);
  if (!reasons.length) return false;
  const held = Object.keys(job.summary.held_back).join(", ");
  const remark = held && `Still with the rows of an earlier run: ${held}.`;
  return notice("error", "The run is troubled.", remark, reasons);
}

export function refusal({ action, error }) {
  const texts = error.problems?.map((problem) => problem.text) ?? [];
  const shown = notice(
    "error",
    `Could not ${action} the job.`,
    !texts.length && error.message,
    texts,
  );
  return h("div", { key: "refusal", role: "alert" }, shown);
}

export function failures(groups, retry) {
  const list = pane("Groups", { class: "short" }, groups.map(group));
  return groups.length > 0 && section("Failures", retry, list);
}

function group({ node, place, kind, cause, count: total, examples }) {
  const more = total - examples.length;
  return h(
    "details.failure",
    { key: `${place} ${kind} ${cause}` },
    h(
      "summary",
      {},
      h("strong.bad", {}, count(total)),
      h("span.cause", {}, h("span.tag", {}, kind), h("bdi", {}, cause)),
      h("span.code.faint", {}, `${node} at ${place}`),
    ),
    h("ul", {}, examples.map(example), more > 0 && h("li.faint", {}, `and ${count(more)} more`)),
  );
}

function example({ url, message, traceback }) {
  return h(
    "li",
    {},
    url && h("div.code", {}, scraped(url, 200)),
    h("bdi", {}, url ? message.replace(`${url}: `, "") : message),
    traceback && h("pre", { tabindex: 0 }, traceback),
  );
}

// All the jobs: as a page, and as the list beside every page.

import { stopOrStart } from "./controls.js";
import { h } from "./dom.js";
import { count, moment, rate, shortCount } from "./format.js";
import { addressOf, errors, note, status, table } from "./parts.js";
import { hasErrors, refusal, troublesOf } from "./troubles.js";

const STATUSES = ["running", "waiting", "finished", "stopped", "failed", "rejected"];

const isEditRejected = (job) => job.version !== null && hasErrors(job);

export function overview(page) {
  const { jobs } = page;
  const tally = STATUSES.flatMap((name) => {
    const { length } = jobs.filter((job) => job.status === name);
    return length ? [`${length} ${name}`] : [];
  });
  const name = (job) => [
    h("a.job", { href: addressOf(job.name) }, job.name),
    isEditRejected(job) && h("span.tag", {}, "edit rejected"),
    troublesOf(job).length > 0 && h("span.tag", {}, "troubled"),
  ];
  const total = (field) => (job) => [
    job.status === "running" &&
      job.rates[field] > 0 &&
      h("span.faint.wide.pace", {}, rate(job.rates[field])),
    job.summary ? count(job.summary[field]) : "–",
  ];
  const columns = [
    ["Job", name],
    ["Status", (job) => status(job.status)],
    ["Since", (job) => moment(job.since), "wide faint"],
    ["Pages", total("pages"), "number total wide"],
    ["Rows", total("rows"), "number total"],
    ["Failed", (job) => (job.summary ? errors(job.summary.failed) : "–"), "number"],
    [h("span.unseen", {}, "Actions"), (job) => stopOrStart(job, page), "number wide"],
  ];
  return h(
    "article",
    { key: "overview" },
    h("header", {}, h("div", {}, h("h1", {}, "Jobs"), note(tally.join(" · ")))),
    page.refusal && refusal(page.refusal),
    jobs.length
      ? h("div.jobs", {}, table(columns, jobs))
      : note("There are no jobs yet. Save a spec in the daemon's folder, and it will appear here."),
  );
}

export function navigation({ jobs, name }) {
  const entry = (job) =>
    h(
      "a",
      {
        key: job.name,
        href: addressOf(job.name),
        "aria-current": job.name === name ? "page" : null,
      },
      h("span.status", { "data-status": job.status, role: "img", "aria-label": job.status }),
      h("span.name", { title: job.name }, job.name),
      remark(job),
    );
  return jobs.map(entry);
}

function remark(job) {
  if (isEditRejected(job)) return h("small.bad", {}, "edit rejected");
  if (job.status === "running" && job.rates.pages) return h("small", {}, rate(job.rates.pages));
  if (job.summary?.failed) return h("small.bad", {}, `${shortCount(job.summary.failed)} failed`);
  if (troublesOf(job).length) return h("small.bad", {}, "troubled");
  return h("small", { "aria-hidden": true }, job.status);
}

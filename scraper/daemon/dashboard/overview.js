// All the jobs: as a page, and as the list beside every page. Those that need a look come first.

import * as api from "./api.js";
import { stopOrStart } from "./controls.js";
import { h } from "./dom.js";
import { count, rate, shortCount } from "./format.js";
import { lastRun, nextDue, strip } from "./history.js";
import { addressOf, advice, choice, errors, note, status, table } from "./parts.js";
import { hasErrors, needsAttention, refusal } from "./troubles.js";

const STATUSES = ["running", "waiting", "finished", "stopped", "failed", "rejected"];
const FILTERS = {
  all: () => true,
  troubled: (job) => job.troubles.length > 0,
  overdue: (job) => job.is_overdue,
  ...Object.fromEntries(STATUSES.map((name) => [name, (job) => job.status === name])),
};

const inOrder = (jobs) => jobs.toSorted((a, b) => needsAttention(b) - needsAttention(a));
const newJob = (label) => h("a.action.main", { href: "#/new" }, label);

export function overview(page) {
  const folder = note("In ", h("code", {}, page.folder));
  return h(
    "article",
    { key: "overview" },
    h("header", {}, h("div", {}, h("h1", {}, "Jobs"), folder), newJob("New job")),
    refusal(page),
    page.jobs.length ? list(page) : welcome(page),
  );
}

function welcome(page) {
  const { value } = page.query("starter", null, api.starter);
  return h(
    "div.card.welcome",
    {},
    h("h2", {}, "There are no jobs yet."),
    h(
      "p",
      {},
      "A job is a spec, like this one. Write it here, or save it as a .yaml file in ",
      h("code", {}, page.folder),
      ".",
    ),
    value && h("pre", { tabindex: 0 }, value.text),
    newJob("Begin with this example"),
  );
}

function list(page) {
  const { jobs, view, change } = page;
  const { filter = "all", search = "" } = view;
  const options = Object.entries(FILTERS).flatMap(([name, fits]) => {
    const { length } = jobs.filter(fits);
    const isBad = length > 0 && (name === "troubled" || name === "overdue");
    const label = h(
      "span",
      { class: isBad && "bad" },
      `${count(length)} ${name === "all" ? "in all" : name}`,
    );
    return length || name === filter ? [[name, label]] : [];
  });
  const isFound = (job) => job.name.toLowerCase().includes(search.toLowerCase());
  const shown = inOrder(jobs.filter(FILTERS[filter]).filter(isFound));
  const oninput = ({ target }) => change({ search: target.value });
  return h(
    "section",
    {},
    h(
      "header",
      {},
      choice("Show", options, filter, (chosen) => change({ filter: chosen })),
      h("input", {
        type: "search",
        "aria-label": "Find a job",
        placeholder: "Find a job",
        value: search,
        oninput,
      }),
    ),
    shown.length ? h("div.jobs", {}, table(columns(page), shown)) : note("No job fits."),
  );
}

function columns(page) {
  const name = (job) => [
    h("a.job", { href: addressOf(job.name) }, job.name),
    job.troubles.length > 0 && h("span.tag.bad", {}, "troubled"),
    job.is_overdue && h("span.tag", {}, "overdue"),
    job.pending_edit && h("span.tag", {}, "edit waits"),
    job.troubles.length > 0 && h("span.reason.faint", {}, advice(job.troubles[0])),
  ];
  const rows = (job) => [
    job.status === "running" &&
      job.rates.rows > 0 &&
      h("span.faint.wide.pace", {}, rate(job.rates.rows)),
    job.summary ? count(job.summary.rows) : "–",
  ];
  return [
    ["Job", name],
    ["Status", (job) => status(job.status)],
    ["Last run", (job) => [lastRun(job) ?? "–", h("div", {}, strip(job))], "wide"],
    ["Next due", (job) => nextDue(job) ?? "–", "wide"],
    ["Rows", rows, "number"],
    ["Failed", (job) => (job.summary ? errors(job.summary.failed) : "–"), "number wide"],
    [h("span.unseen", {}, "Actions"), (job) => stopOrStart(job, page), "number wide"],
  ];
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
  return inOrder(jobs).map(entry);
}

function remark(job) {
  if (job.version !== null && hasErrors(job)) return h("small.bad", {}, "edit rejected");
  if (job.status === "rejected") return h("small.bad", {}, "rejected");
  if (job.is_overdue) return h("small.bad", {}, "overdue");
  if (job.troubles.length) {
    const failed = job.summary?.failed;
    return h("small.bad", {}, failed ? `${shortCount(failed)} failed` : "troubled");
  }
  if (job.status === "running" && job.rates.pages) return h("small", {}, rate(job.rates.pages));
  return h("small", { "aria-hidden": true }, job.status);
}

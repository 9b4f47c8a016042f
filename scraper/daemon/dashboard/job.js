// The page of one job.

import { args } from "./args.js";
import { remove, startAfresh, stopOrStart } from "./controls.js";
import { data, isBrowsable } from "./data.js";
import { h } from "./dom.js";
import { failures } from "./failures.js";
import { latestRows, log } from "./feeds.js";
import { counted, moment } from "./format.js";
import { graph } from "./graph.js";
import { history, lastRun, nextDue, strip } from "./history.js";
import { missingJob, note, status } from "./parts.js";
import { throughput } from "./throughput.js";
import { traffic } from "./traffic.js";
import { editLink, notices, refusal } from "./troubles.js";

export function jobPage(page) {
  const job = page.jobs.find((each) => each.name === page.name);
  if (!job) return missingJob(page.name);
  const about = [
    `since ${moment(job.since)}`,
    job.file,
    job.version && `version ${job.version.slice(0, 7)}`,
    job.restarts && counted(job.restarts, "restart"),
  ];
  const isUnfinished = job.version !== null && job.status !== "finished";
  return h(
    "article",
    { key: job.name },
    h(
      "header",
      {},
      h(
        "div",
        {},
        h("h1", {}, job.name),
        note(status(job.status), " ", about.filter(Boolean).join(" · ")),
      ),
      h(
        "div.actions",
        {},
        remove(job, page),
        editLink(job),
        isUnfinished && startAfresh(job, page),
        stopOrStart(job, page),
      ),
    ),
    facts(job, page),
    refusal(page),
    notices(job, page),
    page.details && sections(job, page),
  );
}

function facts(job, { folder }) {
  const { last, last_ok, next_due } = job;
  const all = [
    ["Last run", last && [strip(job), lastRun(job)]],
    ["Last good run", last && last.outcome !== "ok" && (last_ok ? moment(last_ok) : "none yet")],
    ["Next due", next_due && [moment(next_due), ", ", nextDue(job)]],
    ["Folder", h("code", {}, folder)],
  ];
  const fact = ([term, value]) => h("div", { key: term }, h("dt", {}, term), h("dd", {}, value));
  return h("dl.standing", {}, all.filter(([, value]) => value).map(fact));
}

function sections(job, page) {
  const { details, view, change } = page;
  // Once the run is over, its outputs show all their rows, except those that went to a pipe.
  const isLive = (topic) =>
    job.status !== "finished" || topic.kind === "stream" || !isBrowsable(topic.name, job, page);
  return [
    job.summary && throughput(job.summary, details.samples, view, change),
    failures(details.failures, job, page),
    data(job, page),
    latestRows(details.rows.filter(isLive), view, change),
    args(job, page),
    history(job, page),
    details.graph?.nodes.length > 0 && graph(details.graph, page.room, view, change),
    traffic(details.traffic, job),
    log(details.logs),
  ];
}

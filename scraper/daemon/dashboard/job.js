// The page of one job.

import { retry, stopOrStart } from "./controls.js";
import { h } from "./dom.js";
import { latestRows, log } from "./feeds.js";
import { counted, moment } from "./format.js";
import { graph } from "./graph.js";
import { note, status } from "./parts.js";
import { throughput } from "./throughput.js";
import { traffic } from "./traffic.js";
import { crash, diagnostics, failures, refusal, troubled } from "./troubles.js";

export function jobPage(page) {
  const job = page.jobs.find((each) => each.name === page.name);
  if (!job) {
    const back = h("a", { href: "#/" }, "See all jobs");
    return h("article", {}, h("h1", {}, page.name), note("There is no such job. ", back));
  }
  const about = [
    `since ${moment(job.since)}`,
    job.file,
    job.version && `version ${job.version.slice(0, 7)}`,
    job.restarts && counted(job.restarts, "restart"),
  ];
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
      h("div.actions", {}, stopOrStart(job, page)),
    ),
    page.refusal && refusal(page.refusal),
    crash(job),
    troubled(job),
    diagnostics(job),
    page.details && sections(job, page),
  );
}

function sections(job, page) {
  const { details, view, change } = page;
  return [
    job.summary && throughput(job.summary, details.history, view, change),
    failures(details.failures, retry(job, page)),
    details.graph?.nodes.length > 0 && graph(details.graph, page.room, view, change),
    traffic(details.traffic, job),
    latestRows(details.rows, view, change),
    log(details.logs),
  ];
}

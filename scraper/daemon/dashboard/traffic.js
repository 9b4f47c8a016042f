// Who does a job's work, and at what pace: hosts, proxies and workers.

import { h } from "./dom.js";
import { count, duration, rate } from "./format.js";
import { errors, pane, section, table } from "./parts.js";

const AT_REST = { rate: 0, active: 0, queued: 0, paused_for: 0, is_resting: false };
const PACE = [
  ["Pace", (each) => rate(each.rate), "number"],
  ["Requests", (each) => count(each.requests), "number"],
  ["Errors", (each) => errors(each.errors), "number"],
];
const HOSTS = [
  ["Host", (host) => named(host, host.paused_for > 0 && `paused for ${duration(host.paused_for)}`)],
  ...PACE,
  ["Latency", (host) => duration(host.latency), "number"],
  ["Delay", (host) => (host.delay ? duration(host.delay) : "–"), "number"],
  ["Active", (host) => count(host.active), "number"],
  ["Queued", (host) => count(host.queued), "number"],
];
const PROXIES = [
  ["Proxy", (proxy) => named(proxy, proxy.is_resting && "resting")],
  ...PACE,
  ["Score", (proxy) => `${Math.round(proxy.score * 100)}%`, "number"],
];
const WORKERS = [
  ["Worker", (worker) => named(worker)],
  ["Requests at once, by host", shares],
  ["Flows held", (worker) => count(worker.flows), "number"],
  ["Done", (worker) => count(worker.done), "number"],
];

function named({ name }, remark) {
  return [h("span.code", {}, name), remark && h("span.tag", {}, remark)];
}

function shares({ hosts }) {
  const all = Object.entries(hosts).map(([host, share]) => `${host} × ${share}`);
  const more = all.length > 5 && ` and ${count(all.length - 5)} more`;
  return [h("span.code", {}, all.slice(0, 5).join(", ") || "–"), more];
}

function listing(title, columns, items) {
  // The daemon sends the busiest first, and rows that keep changing places cannot be read.
  const sorted = items.toSorted((a, b) => a.name.localeCompare(b.name, "en", { numeric: true }));
  const content = pane(
    `Table of ${title.toLowerCase()}`,
    { class: "short" },
    table(columns, sorted),
  );
  return items.length > 0 && section(title, null, content);
}

export function traffic({ hosts, proxies }, job) {
  // The last report of a process that has ended tells of work that is no longer under way.
  const isAlive = job.pid !== null;
  const current = (each) => (isAlive ? each : { ...each, ...AT_REST });
  return [
    listing("Hosts", HOSTS, hosts.map(current)),
    listing("Proxies", PROXIES, proxies.map(current)),
    isAlive && listing("Workers", WORKERS, job.summary?.workers ?? []),
  ];
}

// The state of the page, and keeping it up to date.

import * as api from "./api.js";
import { h, patch } from "./dom.js";
import { moment } from "./format.js";
import { jobPage } from "./job.js";
import { navigation, overview } from "./overview.js";
import { poll } from "./poll.js";
import { SPANS } from "./throughput.js";

const SECONDS = { busy: 1, idle: 4, away: 3, unchanged: 30 };

const [nav, main, banner] = ["nav", "main", "#banner"].map((each) => document.querySelector(each));
const page = {
  jobs: null,
  name: null, // of the job in the address
  details: null, // of that job
  view: { step: SPANS[0][0], pointer: null, node: null, topic: null },
  room: 0,
  pending: new Set(),
  refusal: null,
  outage: null,
  act,
  change,
};
const refresh = poll(load);
let heardAt = null;

async function load(signal) {
  try {
    const jobs = await api.jobs(signal);
    const job = jobs.find((each) => each.name === page.name);
    const details = job ? await detailsOf(job, signal) : null;
    Object.assign(page, { jobs, details, outage: null });
    heardAt = Date.now() / 1000;
  } catch (error) {
    if (signal.aborted) return 0;
    page.outage = error;
  }
  draw();
  if (page.outage) return SECONDS.away;
  const watched = page.jobs.filter((job) => page.name === null || job.name === page.name);
  const isBusy = (job) => job.status === "running" || job.rates.pages + job.rates.rows > 0;
  return watched.some(isBusy) ? SECONDS.busy : SECONDS.idle;
}

/** A job at rest costs one request, and its details only now and then. */
async function detailsOf(job, signal) {
  const period = Math.floor(Date.now() / 1000 / SECONDS.unchanged);
  const asOf = JSON.stringify([job, page.view.step, period]);
  if (page.details?.asOf === asOf && job.status !== "running") return page.details;
  return { asOf, ...(await api.details(job, page.view.step, signal)) };
}

async function act(name, action) {
  page.pending.add(name);
  page.refusal = null;
  draw();
  try {
    await api.act(name, action);
  } catch (error) {
    page.refusal = { action, error };
    scrollTo(0, 0);
  }
  await refresh();
  page.pending.delete(name);
  draw();
}

function change(changes) {
  Object.assign(page.view, changes);
  draw();
  if ("step" in changes) refresh();
}

function draw() {
  document.body.toggleAttribute("data-stale", page.outage !== null);
  patch(banner, page.outage && outage(page.outage));
  const job = page.jobs?.find((each) => each.name === page.name);
  const state = page.outage ? "offline" : job?.status;
  const title = [page.name, state, "Scraper"].filter(Boolean).join(" · ");
  if (document.title !== title) document.title = title;
  if (!page.jobs) return;
  patch(nav, navigation(page));
  patch(main, page.name === null ? overview(page) : jobPage(page));
}

function outage(error) {
  const told = (title, ...words) => h("p", {}, h("strong", {}, title), " ", words);
  if (error.status === 401) {
    return told(
      "You are logged out.",
      "Open the link that ",
      h("code", {}, "scraper daemon"),
      " printed.",
    );
  }
  const age = heardAt && `This is how things stood at ${moment(heardAt)}. `;
  const title = error.status
    ? `The daemon reports: ${error.message}.`
    : "The daemon is not answering.";
  return told(title, age, "Trying again…");
}

function followAddress() {
  const [, encoded] = location.hash.match(/^#\/jobs\/(.+)/) ?? [];
  // Unlike decodeURIComponent, this takes a stray % as it is.
  const name = encoded ? new URLSearchParams(`name=${encoded}`).get("name") : null;
  Object.assign(page, { name, details: null, refusal: null });
  Object.assign(page.view, { pointer: null, node: null });
  draw();
  refresh();
}

addEventListener("hashchange", () => {
  followAddress();
  scrollTo(0, 0);
  main.focus({ preventScroll: true });
});
new ResizeObserver(([{ contentRect }]) => {
  if (page.room === contentRect.width) return;
  page.room = contentRect.width;
  requestAnimationFrame(draw);
}).observe(main);
followAddress();

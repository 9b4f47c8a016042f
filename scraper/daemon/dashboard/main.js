// The state of the page, and keeping it up to date.

import * as api from "./api.js";
import { h, patch } from "./dom.js";
import { editorPage, hasUnsavedDrafts } from "./editor.js";
import { moment } from "./format.js";
import { jobPage } from "./job.js";
import { navigation, overview } from "./overview.js";
import { poll } from "./poll.js";
import { queries } from "./queries.js";
import { SPANS } from "./throughput.js";

const SECONDS = { busy: 1, idle: 4, away: 3, unchanged: 30 };

const [nav, main, banner] = ["nav", "main", "#banner"].map((each) => document.querySelector(each));
const { query, sweep, retry } = queries(draw);
const page = {
  jobs: null,
  folder: null,
  name: null, // of the job in the address
  isEditing: false, // that job, or a new one
  details: null, // of that job
  view: { step: SPANS[0][0] }, // what the user has chosen or typed on this page
  room: 0,
  pending: new Set(),
  refusal: null,
  outage: null,
  act,
  change,
  query,
  draw,
};
const refresh = poll(load);
let heardAt = null;

const jobNamed = (name) => page.jobs?.find((each) => each.name === name);
/** A refusal is shown only as long as this stays the same. */
function stateOf(job) {
  if (!job) return undefined;
  // A job goes from running to waiting and back by itself, which settles nothing.
  const status = job.status === "waiting" ? "running" : job.status;
  return JSON.stringify([status, job.version, job.problems, job.settings, job.pending_edit]);
}

async function load(signal) {
  try {
    const jobs = await api.jobs(signal);
    if (!page.folder || page.outage) page.folder = (await api.health(signal)).folder;
    const job = !page.isEditing && jobs.find((each) => each.name === page.name);
    const details = job ? await detailsOf(job, signal) : null;
    Object.assign(page, { jobs, details, outage: null });
    heardAt = Date.now() / 1000;
    if (page.refusal?.state !== stateOf(jobNamed(page.refusal?.name))) page.refusal = null;
    retry();
  } catch (error) {
    if (signal.aborted) return 0;
    page.outage = error;
  }
  draw();
  if (page.outage) return SECONDS.away;
  const watched = page.jobs.filter((job) => page.name === null || job.name === page.name);
  const isBusy = (job) => job.status === "running" || job.rates.pages + job.rates.rows > 0;
  return !page.isEditing && watched.some(isBusy) ? SECONDS.busy : SECONDS.idle;
}

/** A job at rest costs one request, and its details only now and then. */
async function detailsOf(job, signal) {
  const period = Math.floor(Date.now() / 1000 / SECONDS.unchanged);
  const asOf = JSON.stringify([job, page.view.step, period]);
  if (page.details?.asOf === asOf && job.status !== "running") return page.details;
  return { asOf, period, ...(await api.details(job, page.view.step, signal)) };
}

/** Do the `work` of a job's button, which is labelled `what`. */
async function act(name, what, work, busy) {
  page.pending.add(busy);
  page.refusal = null;
  draw();
  const error = await work().then(
    () => null,
    (reason) => reason,
  );
  await refresh();
  page.pending.delete(busy);
  if (error) {
    page.refusal = { name, what, error, state: stateOf(jobNamed(name)) };
    scrollTo(0, 0);
  }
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
  const shown = page.isEditing ? "editing" : jobNamed(page.name)?.status;
  const title = [page.name, page.outage ? "offline" : shown, "Scraper"].filter(Boolean).join(" · ");
  if (document.title !== title) document.title = title;
  if (!page.jobs) return;
  patch(nav, navigation(page));
  const view = page.isEditing ? editorPage : page.name === null ? overview : jobPage;
  patch(main, view(page));
  sweep();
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
  const [, encoded, edit] = location.hash.match(/^#\/jobs\/([^/]+)(\/edit)?/) ?? [];
  // Unlike decodeURIComponent, this takes a stray % as it is.
  const name = encoded ? new URLSearchParams(`name=${encoded}`).get("name") : null;
  const isEditing = Boolean(edit) || location.hash === "#/new";
  const { step, filter, search } = page.view;
  const view = { step, filter, search, pointer: null, node: null };
  Object.assign(page, { name, isEditing, details: null, refusal: null, view });
  draw();
  refresh();
}

addEventListener("hashchange", () => {
  followAddress();
  scrollTo(0, 0);
  main.focus({ preventScroll: true });
});
addEventListener("beforeunload", (event) => hasUnsavedDrafts() && event.preventDefault());
new ResizeObserver(([{ contentRect }]) => {
  if (page.room === contentRect.width) return;
  page.room = contentRect.width;
  requestAnimationFrame(draw);
}).observe(main);
followAddress();

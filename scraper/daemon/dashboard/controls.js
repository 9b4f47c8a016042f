// The buttons that act on a job. Those that destroy something ask first.

import * as api from "./api.js";
import { confirmed } from "./dialog.js";
import { counted, size } from "./format.js";
import { button } from "./parts.js";

const MAX_NAMED = 8;
const COPIES = "The last three versions of a replaced file are kept beside the journal.";

/** A job does one thing at a time. A button that is `of` one of its parts waits only for itself. */
export function control(job, label, page, work, { of = job.name, ...attributes } = {}) {
  const state = { isBusy: page.pending.has(of), "aria-label": `${label}: ${of}` };
  return button(label, () => page.act(job.name, label, work, of), { ...state, ...attributes });
}

const posting = (job, action, body) => () => api.act(job.name, action, body);

export function stopOrStart(job, page) {
  if (job.status === "rejected") return null;
  if (job.status === "stopped") return control(job, "Start", page, posting(job, "resume"));
  if (job.status === "finished") return runAgain(job, page);
  const stop = control(job, "Stop", page, posting(job, "stop"));
  if (job.status !== "failed") return stop;
  return [control(job, "Start now", page, posting(job, "resume")), stop];
}

export function retry(job, page, label = "Retry failed flows") {
  return control(job, label, page, posting(job, "retry"));
}

function runAgain(job, page, label = "Run again") {
  return control(job, label, page, async () => {
    if (await confirmed(`Run ${job.name} again?`, await costOfNewRun(job), "Run again")) {
      await api.act(job.name, "start");
    }
  });
}

export function startAfresh(job, page) {
  return control(job, "Start afresh", page, () => startedAfresh(job));
}

/** Gives whether the user agreed. `change` is saved with it. */
export async function startedAfresh(job, change) {
  const agrees = await confirmed(
    `Start ${job.name} afresh?`,
    await costOfNewRun(job),
    "Start afresh",
  );
  if (agrees) await api.act(job.name, "start?fresh=true", change);
  return agrees;
}

/** The buttons for an edit that passes the check, but is not in force. */
export function choices(job, page) {
  const buttons = {
    retry: () => retry(job, page, "Retry with the edit"),
    run: () => runAgain(job, page, "New run with the edit"),
    resume: () => control(job, "Go on with the edit", page, posting(job, "resume")),
    apply: () => control(job, "Try the edit again", page, posting(job, "apply")),
    fresh: () => startAfresh(job, page),
  };
  return job.pending_edit.choices.map((choice) => buttons[choice]());
}

export function accept(job, page) {
  return control(job, "Accept this run", page, async () => {
    const { outputs } = await api.part(job.name, "outputs", { count: 1000 });
    const held = outputs.filter((output) => Object.hasOwn(job.summary.held_back, output.path));
    const replaced = held.map(
      (output) => `${described(output)} is replaced by this run's ${counted(output.rows, "row")}.`,
    );
    const costs = [
      ...abridged(replaced, replaced.length),
      held.length > 0 && COPIES,
      job.summary.failed > 0 && "Its failed flows no longer mark the job as troubled.",
      page.details.graph?.nodes.some((node) => node.kind === "finish") &&
        "The finish graphs run as after a good run, with any uploads and messages.",
      "Later runs are compared with this one, so a field that it lacks is no longer missed.",
    ];
    if (await confirmed(`Accept this run of ${job.name}?`, costs, "Accept")) {
      await api.act(job.name, "accept");
    }
  });
}

/** Does not ask first: the notice that has this button tells what it costs. */
export function mend(job, page, change) {
  // A job that is still going takes the edit up as it does any other.
  return job.status === "finished"
    ? control(job, "Mend and run", page, posting(job, "start", change))
    : control(job, "Mend", page, () => api.save(job.name, change));
}

export function remove(job, page) {
  return control(job, "Remove", page, async () => {
    const costs = [
      "The job stops, and its history is deleted.",
      `${job.file} moves to .scraper/.daemon/removed. The outputs and the journal stay.`,
    ];
    if (await confirmed(`Remove ${job.name}?`, costs, "Remove")) {
      await api.remove(job.name);
      location.hash = "#/";
    }
  });
}

export async function costOfNewRun(job) {
  // Starting afresh is also the way out of a journal that cannot be read.
  const unknown = { total: 0, outputs: [], isUnknown: true };
  const { total, outputs, isUnknown } = await api.part(job.name, "outputs").catch(() => unknown);
  const { failed = 0, waiting = 0 } = job.summary ?? {};
  const left = [
    waiting && counted(waiting, "waiting flow"),
    failed && counted(failed, "failed flow"),
  ];
  const given = left.filter(Boolean).join(" and ");
  const effects = {
    replaces: "is replaced.",
    appends: "keeps its rows and gets the new run's too, so rows may be there twice.",
    updates: "keeps its rows, and those with the same key are overwritten.",
    prunes: "has its rows overwritten by key, and loses those that the new run does not write.",
  };
  const present = outputs.filter((output) => output.file || output.rows);
  const lines = present.flatMap((output) => [
    `${described(output)} ${effects[output.new_run]}`,
    ...(output.new_file ? [`The new rows that wait beside ${output.path} are dropped.`] : []),
  ]);
  return [
    "A new run begins from the start.",
    job.status === "finished"
      ? given && `The last run's ${given} can no longer be retried.`
      : `The unfinished run is given up${given && `, with its ${given}`}.`,
    isUnknown && "The journal cannot be read, so the outputs that it replaces are not known.",
    ...abridged(lines, lines.length + total - outputs.length),
    job.pending_edit && "The edit is taken up, and may write to other outputs than these.",
    present.some((output) => output.new_run === "replaces") && COPIES,
  ];
}

function described({ path, table, file }) {
  if (table) return `The table ${table} in ${path}`;
  return file ? `${path} (${size(file.size)})` : path;
}

function abridged(lines, total) {
  const shown = lines.slice(0, MAX_NAMED);
  return [...shown, total > shown.length && `There are ${total - shown.length} more like these.`];
}

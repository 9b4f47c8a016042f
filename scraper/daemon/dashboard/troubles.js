// The notices about a job: its files, its process and its last run.

import * as api from "./api.js";
import { accept, choices, costOfNewRun, mend, startAfresh } from "./controls.js";
import { h } from "./dom.js";
import { counted, moment } from "./format.js";
import { addressOf, button, notice } from "./parts.js";

export const hasErrors = (job) => job.problems.some((problem) => problem.severity === "error");
export const needsAttention = (job) => job.troubles.length > 0 || job.is_overdue;
export const editLink = (job) => h("a.action", { href: `${addressOf(job.name)}/edit` }, "Edit");
export const advisesFresh = (text) => text.includes("--fresh");

export function notices(job, page) {
  return [crash(job, page), edit(job, page), troubled(job, page), overdue(job)];
}

function edit(job, page) {
  const texts = job.problems.map((problem) => problem.text);
  if (job.pending_edit) {
    const { reason } = job.pending_edit;
    return notice("offer", "The edit is not in force yet.", reason, texts, choices(job, page));
  }
  if (!hasErrors(job)) {
    return texts.length > 0 && notice("warning", `${counted(texts.length, "warning")}.`, "", texts);
  }
  const buttons = [editLink(job), texts.some(advisesFresh) && startAfresh(job, page)];
  return job.version
    ? notice(
        "error",
        "The edit was rejected.",
        "The job keeps its last good version.",
        texts,
        buttons,
      )
    : notice(
        "error",
        "The spec was rejected.",
        "It is checked again when you save it.",
        texts,
        buttons,
      );
}

function crash({ error, restart_at }) {
  const remark = restart_at && `It starts again at ${moment(restart_at)}.`;
  return error !== null && notice("error", "The job has failed.", remark, [error]);
}

function troubled(job, page) {
  const held = Object.keys(job.summary?.held_back ?? {});
  const isOver =
    job.status === "finished" || (job.last?.kind === "round" && job.status !== "running");
  const isJudged = isOver && job.last?.outcome === "troubled";
  // The other notices have told these already.
  const told = [job.error, ...job.problems.map((problem) => problem.message)].filter(Boolean);
  const isNew = (reason) => !told.some((text) => reason.includes(text.split("\n")[0]));
  const reasons = job.troubles.filter(isNew);
  if (!reasons.length) return false;
  const remark =
    isJudged && held.length > 0 && `Still with the rows of an earlier run: ${held.join(", ")}.`;
  return [
    notice("error", "The job is troubled.", remark, reasons, isJudged ? [accept(job, page)] : []),
    isJudged && job.summary?.pages > 0 && proposal(job, page),
  ];
}

function proposal(job, page) {
  // These name the slot, so that an earlier proposal is not on offer while the next one loads.
  const basis = [job.name, job.last, job.status, job.version, job.pending_edit, job.problems];
  const { value, error } = page.query(["mend", basis], "once", async () => ({
    ...(await api.part(job.name, "mend")),
    costs: job.status === "finished" ? await costOfNewRun(job) : [],
  }));
  if (error) return notice("warning", "No selectors could be proposed.", error.message);
  if (!value?.proposals.length) return false;
  const { proposals, diff, text, based_on, costs } = value;
  if (text === null) return notice("warning", "No proposed selector is sure.", "", proposals);
  const remark = costs.filter(Boolean).join(" ");
  const buttons = [mend(job, page, { text, based_on })];
  return notice("offer", `${job.file} can be mended.`, remark, [...proposals, diff], buttons);
}

function overdue({ is_overdue, next_due }) {
  const remark = next_due && `Its next round was due at ${moment(next_due)}.`;
  return is_overdue && notice("warning", "The job is overdue.", remark);
}

/** Why the button that was pressed last did not work. */
export function refusal(page, ...buttons) {
  if (!page.refusal) return null;
  const { name, what, error } = page.refusal;
  const texts = error.problems?.map((problem) => problem.text) ?? [];
  const dismiss = button("Dismiss", () => {
    page.refusal = null;
    page.draw();
  });
  const title = `“${what}” did not work${page.name === name ? "" : ` for ${name}`}.`;
  const shown = notice("error", title, !texts.length && error.message, texts, [
    ...buttons,
    dismiss,
  ]);
  return h("div", { key: "refusal", role: "alert" }, shown);
}

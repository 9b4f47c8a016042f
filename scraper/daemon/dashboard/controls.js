// The buttons that stop, start and retry a job.

import { h } from "./dom.js";

function button(job, action, label, { pending, act }) {
  const isBusy = pending.has(job.name);
  // Unlike `disabled`, this leaves the keyboard's focus where it is.
  const attributes = { "aria-disabled": isBusy, onclick: () => isBusy || act(job.name, action) };
  return h("button.action", { ...attributes, "aria-label": `${label}: ${job.name}` }, label);
}

export function stopOrStart(job, page) {
  if (job.status === "rejected") return null;
  if (job.status === "stopped") return button(job, "start", "Start", page);
  if (job.status === "finished") return button(job, "start", "Run again", page);
  const stop = button(job, "stop", "Stop", page);
  return job.status === "failed" ? [button(job, "start", "Start now", page), stop] : stop;
}

export const retry = (job, page) => button(job, "retry", "Retry failed flows", page);

// The page on which a job is created, or its spec is edited.

import * as api from "./api.js";
import { argFields, onlyDeclared } from "./args.js";
import { codeField, select } from "./code.js";
import { control, startedAfresh } from "./controls.js";
import { confirmed } from "./dialog.js";
import { h } from "./dom.js";
import { addressOf, advice, button, missingJob, note, section } from "./parts.js";
import { reference } from "./reference.js";
import { advisesFresh, refusal } from "./troubles.js";

const TYPING_PAUSE_MS = 300;

/** What has been typed and not saved, by the job's name, or null for a new job. */
const drafts = new Map();
let timer;

export const hasUnsavedDrafts = () => drafts.size > 0;

export function editorPage(page) {
  const job = page.jobs.find((each) => each.name === page.name);
  if (page.name !== null && !job && !drafts.has(page.name)) return missingJob(page.name);
  const { value: file, error } = page.query(["spec", page.name, page.view.reloads], null, () =>
    page.name === null ? api.starter() : api.part(page.name, "spec"),
  );
  const opened = drafts.get(page.name) ?? (file && draftOf(file, job, page));
  // Until a field is typed in, the args are the job's, also if they are changed from elsewhere.
  const draft = opened && { args: job?.settings.args ?? {}, ...opened };
  const title = h("h1", {}, page.name === null ? "New job" : `Edit ${page.name}`);
  if (!draft) return h("article", {}, title, note(error?.message ?? "Reading…"));

  const edit = (changes) => {
    // The check goes on seeing the draft as it was, until the typing pauses.
    page.view.settled ??= draft;
    drafts.set(page.name, { ...opened, ...changes });
    clearTimeout(timer);
    timer = setTimeout(() => page.change({ settled: null }), TYPING_PAUSE_MS);
    page.refusal = null;
    page.draw();
  };
  const { name, text, args } = page.view.settled ?? draft;
  const asked = { name: name || "spec", text, args };
  const check = page.query(["check", page.name], asked, async () => {
    const checked = await api.check(asked);
    page.view.declared = checked.args ?? page.view.declared;
    return { ...checked, text };
  });
  const declared = page.view.declared ?? [];
  const isCurrent = check.value?.text === draft.text;
  const marks = isCurrent ? check.value.problems.filter((each) => each.start !== null) : [];
  const fileName = job?.file ?? `${draft.name || "NAME"}.yaml`;
  return h(
    "article",
    { key: `editor ${page.name}` },
    h(
      "header",
      {},
      h("div", {}, title, note(h("code", {}, `${page.folder}/${fileName}`))),
      h("div.actions", {}, cancel(page), saveButton(draft, job, page)),
    ),
    refusal(page, ...waysOut(draft, job, page)),
    h(
      "div.editing",
      {},
      codeField(draft.text, marks, (next) => edit({ text: next })),
      h(
        "div.beside",
        {},
        page.name === null && nameField(draft, edit),
        declared.length > 0 &&
          section(
            "Args",
            null,
            h(
              "div.card",
              {},
              argFields(declared, draft.args, (next) => edit({ args: next })),
            ),
          ),
        section(
          "Problems",
          null,
          h("div.card.problems", { "aria-busy": !isCurrent }, problems(check)),
        ),
        note(effectOfSaving(job)),
      ),
    ),
    reference(page),
  );
}

function draftOf({ text, digest }, job, page) {
  let name = job?.name ?? "pages";
  for (let n = 2; !job && page.jobs.some((each) => each.name === name); n++) name = `pages ${n}`;
  // A text area has only line feeds.
  const lineEnd = text.includes("\r\n") ? "\r\n" : "\n";
  return {
    name,
    text: text.replace(/\r\n?/g, "\n"),
    lineEnd,
    digest,
  };
}

function nameField(draft, edit) {
  const input = h("input", {
    value: draft.name,
    oninput: ({ target }) => edit({ name: target.value }),
  });
  return h("label.field", {}, h("strong", {}, "Name"), input);
}

function problems({ value, error }) {
  if (error) return h("p.bad", {}, error.message);
  if (!value) return note("Checking…");
  const entry = (problem) =>
    h(
      "button",
      { class: problem.severity, onclick: () => problem.start === null || select(problem) },
      h("small", {}, `${problem.severity} at ${problem.place}`),
      h("span", {}, problem.message),
      [problem.hint, ...problem.notes].map((text) => text && h("span.faint", {}, advice(text))),
    );
  const lacking = value.args?.some((arg) => arg.problem);
  const verdict = lacking ? "None in the spec, but see Args." : "None found.";
  return [
    value.problems.length ? value.problems.map(entry) : note(verdict),
    value.is_partial &&
      note("Plugins, and files outside the folder, are checked only when you save."),
  ];
}

function effectOfSaving(job) {
  if (!job?.version) return "The job starts as soon as it is saved.";
  if (job.status === "finished")
    return "Saving runs nothing. You then choose a retry or a new run.";
  if (job.status === "stopped") return "The job stays stopped when you save.";
  return "When you save, the run goes on with the edit.";
}

async function changeOf(draft, { jobs, name: opened }) {
  const { name, text, args } = draft;
  const { args: declared } = await api.check({ name, text, args }).catch(() => ({}));
  return {
    text: text.replaceAll("\n", draft.lineEnd),
    args: declared ? onlyDeclared(args, declared) : args,
    // A job that was removed meanwhile is made anew.
    based_on: jobs.some((job) => job.name === opened) ? draft.digest : "",
  };
}

function leave(name, to) {
  drafts.delete(name);
  location.hash = to === null ? "#/" : addressOf(to);
}

/** A button whose `save` takes the change, and gives whether it was made. */
function saving(label, draft, page, save, attributes) {
  const { name } = page;
  const work = async () => {
    if (!draft.name.trim()) throw new Error("The job needs a name.");
    if (!(await save(await changeOf(draft, page)))) return;
    // The job's page is opened before the list of jobs is refreshed.
    page.jobs = await api.jobs(new AbortController().signal);
    leave(name, draft.name);
  };
  return control({ name: draft.name }, label, page, work, attributes);
}

function saveButton(draft, job, page) {
  const save = (change) => api.save(draft.name, change);
  return saving(job ? "Save" : "Create and start", draft, page, save, { class: "main" });
}

function cancel(page) {
  const { name } = page;
  return button("Cancel", async () => {
    const costs = ["What you have typed here is lost."];
    if (!drafts.has(name) || (await confirmed("Discard your changes?", costs, "Discard"))) {
      leave(name, name);
    }
  });
}

/** What can be done about a save that was refused. */
function waysOut(draft, job, page) {
  const error = job && page.refusal?.error;
  if (error && advisesFresh(error.message)) {
    return [saving("Save and start afresh", draft, page, (change) => startedAfresh(job, change))];
  }
  if (error?.status !== 409) return [];
  const overwrite = async (change) => {
    const { digest } = await api.part(job.name, "spec");
    const costs = [`The edit that was made to ${job.file} meanwhile is lost.`];
    const agrees = await confirmed(`Overwrite ${job.file}?`, costs, "Overwrite");
    return agrees && api.save(job.name, { ...change, based_on: digest });
  };
  const reload = async () => {
    if (await confirmed(`Load ${job.file} anew?`, ["What you have typed here is lost."], "Load")) {
      drafts.delete(job.name);
      page.refusal = null;
      page.change({ reloads: (page.view.reloads ?? 0) + 1, settled: null });
    }
  };
  return [button("Load the other edit", reload), saving("Overwrite it", draft, page, overwrite)];
}

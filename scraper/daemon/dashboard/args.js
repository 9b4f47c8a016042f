// A job's args: those in force, and the fields to give them in.

import * as api from "./api.js";
import { control, startedAfresh } from "./controls.js";
import { h } from "./dom.js";
import { note, section } from "./parts.js";
import { advisesFresh } from "./troubles.js";

const asText = (value) => (typeof value === "string" ? value : JSON.stringify(value));

/** A field for each arg that the spec declares. An empty one leaves its arg to the default. */
export function argFields(declared, given, onChange, inForce = {}) {
  const field = ({ name, shape, help, is_required, problem, default: fallback }) => {
    const oninput = ({ target }) => {
      const { [name]: _, ...others } = given;
      onChange(target.value === "" ? others : { ...given, [name]: target.value });
    };
    const value = Object.hasOwn(given, name) ? asText(given[name]) : "";
    const placeholder = is_required ? "required" : `${asText(fallback)} (default)`;
    const running = Object.hasOwn(inForce, name) && asText(inForce[name]);
    const differs = running !== false && running !== (value || asText(fallback));
    return h(
      "label.field",
      { key: name },
      h("span", {}, h("strong", {}, name), " ", h("code.faint", {}, shape)),
      h("input", {
        value,
        placeholder,
        oninput,
        spellcheck: false,
        "aria-label": name,
        "aria-invalid": Boolean(problem),
      }),
      help && h("small.faint", {}, help),
      differs && h("small", {}, `In force: ${running}`),
      problem && h("small.bad", {}, problem),
    );
  };
  return h("div.fields", {}, declared.map(field));
}

/** Values for args that the spec no longer declares would be refused. */
export function onlyDeclared(given, declared) {
  const isDeclared = ([name]) => declared.some((arg) => arg.name === name);
  return Object.fromEntries(Object.entries(given).filter(isDeclared));
}

export function args(job, page) {
  const asOf = [job.version, job.settings.args, job.problems, job.pending_edit];
  const { value } = page.query(["args", job.name], asOf, () => api.part(job.name, "args"));
  if (!value?.declared.length) return null;
  const { typed } = page.view;
  const change = typed && { args: onlyDeclared(typed, value.declared) };
  const saving = (save) => async () => {
    if (await save()) page.view.typed = null;
  };
  const isRefused = page.refusal?.what === "Save args" && advisesFresh(page.refusal.error.message);
  const buttons = typed && [
    isRefused &&
      control(
        job,
        "Save and start afresh",
        page,
        saving(() => startedAfresh(job, change)),
      ),
    control(
      job,
      "Save args",
      page,
      saving(() => api.save(job.name, change)),
      { class: "main" },
    ),
  ];
  // The problems are those of the saved values.
  const declared = value.declared.map((arg) => ({ ...arg, problem: !typed && arg.problem }));
  return section(
    "Args",
    h("div.actions", {}, buttons),
    h(
      "div.card",
      {},
      argFields(
        declared,
        typed ?? job.settings.args,
        (next) => page.change({ typed: next }),
        value.in_force,
      ),
    ),
    typed && note("These values are not saved yet."),
  );
}

// A field for a spec's text, with line numbers and the places of its problems.
// The text area is transparent, and lies over a copy of its lines that has the marks.

import { h } from "./dom.js";

const INDENT = "  ";

/** The places of `problems` count characters, as in `[...text]`. */
export function codeField(text, problems, onChange) {
  let offset = 0;
  const lines = text.split("\n").map((line) => {
    const letters = [...line];
    const start = offset;
    offset += letters.length + 1;
    return lineOf(
      letters,
      start,
      problems.filter((each) => each.start >= start && each.start < offset),
    );
  });
  const field = h("textarea", {
    "aria-label": "Spec",
    value: text,
    spellcheck: false,
    autocapitalize: "off",
    oninput: ({ target }) => onChange(target.value),
    onkeydown: keepIndent,
  });
  return h("div.editor", {}, h("ol", { "aria-hidden": true }, lines), field);
}

function lineOf(letters, offset, problems) {
  const problem = problems.find((each) => each.severity === "error") ?? problems[0];
  if (!problem) return h("li", {}, letters.join(""));
  const [from, to] = [problem.start - offset, Math.max(problem.end, problem.start + 1) - offset];
  const part = (...range) => letters.slice(...range).join("");
  return h(
    "li",
    { class: problem.severity },
    part(0, from),
    h("mark", {}, part(from, to)),
    part(to),
  );
}

function keepIndent(event) {
  if (event.key !== "Enter" || event.isComposing) return;
  const { value, selectionStart } = event.target;
  const line = value.slice(0, selectionStart).split("\n").at(-1);
  const [lead] = line.match(/^ *(- )?/);
  const indent = line.endsWith(":") ? " ".repeat(lead.length) + INDENT : line.match(/^ */)[0];
  event.preventDefault();
  // Unlike setting the value, this can be undone.
  document.execCommand("insertText", false, `\n${indent}`);
}

export function select({ start, end }) {
  const field = document.querySelector(".editor textarea");
  const letters = [...field.value];
  field.setSelectionRange(...[start, end].map((at) => letters.slice(0, at).join("").length));
  field.focus({ preventScroll: true });
  const line = letters.slice(0, start).filter((letter) => letter === "\n").length;
  document.querySelectorAll(".editor li")[line]?.scrollIntoView({ block: "nearest" });
}

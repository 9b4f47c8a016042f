// Asking before something is destroyed.

import { h, patch } from "./dom.js";
import { button } from "./parts.js";

const dialog = document.querySelector("dialog");

/** Gives whether the user agreed. The focus begins on Cancel, so a stray Enter does no harm. */
export function confirmed(question, consequences, label) {
  patch(
    dialog,
    h("h2", { id: "question" }, question),
    h(
      "ul",
      {},
      consequences.filter(Boolean).map((text) => h("li", {}, text)),
    ),
    h(
      "div.actions",
      {},
      button("Cancel", () => dialog.close()),
      button(label, () => dialog.close("yes"), { class: "danger" }),
    ),
  );
  dialog.returnValue = "";
  dialog.showModal();
  return new Promise((resolve) => (dialog.onclose = () => resolve(dialog.returnValue === "yes")));
}

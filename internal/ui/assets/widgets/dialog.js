// The one modal dialog, which asks before an action and stays open if that fails.

import { h, redraw } from "../core/dom.js";
import { errorNotice } from "./notice.js";

/**
 * @typedef {object} Question
 * @property {string} title
 * @property {import("../core/dom.js").Child} [body] may hold named form fields
 * @property {string} confirm is the label of the button
 * @property {boolean} [danger]
 * @property {(fields: Record<string, string>) => Promise<unknown>} run
 */

/** @type {(Question & {busy?: boolean, error?: Error}) | undefined} */
let asked;

const element = () => /** @type {HTMLDialogElement} */ (document.querySelector("dialog"));

/** @param {Question} question */
export function ask(question) {
  asked = { ...question };
  redraw();
  queueMicrotask(() => element().showModal()); // after the redraw, so that there is something to focus
}

// A question about one page must not be answered on another.
addEventListener("popstate", () => element().close());

/** @param {SubmitEvent} event */
async function submit(event) {
  event.preventDefault();
  const question = asked;
  if (!question || question.busy) return;
  const fields = new FormData(/** @type {HTMLFormElement} */ (event.target));
  question.busy = true;
  question.error = undefined;
  try {
    await question.run(/** @type {Record<string, string>} */ (Object.fromEntries(fields)));
    if (asked === question) element().close();
  } catch (/** @type {any} */ error) {
    question.error = error;
  }
  question.busy = false;
  redraw();
}

export function dialog() {
  const forget = () => element().open || (asked = undefined);
  return h("dialog", { "aria-labelledby": "dialog-title", onclose: forget }, asked && h("form", { key: asked.title, onsubmit: submit },
    h("h2", { id: "dialog-title" }, asked.title),
    h("div.stack", asked.body, errorNotice(asked.error)),
    h("div.actions",
      h("button", { type: "button", onclick: () => element().close() }, "Cancel"),
      h("button", { type: "submit", class: asked.danger ? "primary danger" : "primary", "aria-disabled": Boolean(asked.busy) }, asked.confirm),
    ),
  ));
}

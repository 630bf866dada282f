// Errors, waits and passing messages.

import { contact } from "../core/api.js";
import { h, redraw } from "../core/dom.js";
import { links } from "../core/links.js";
import { session } from "../core/session.js";
import { mark } from "./status.js";

/** @typedef {import("../core/dom.js").Child} Child */
/** @typedef {import("./status.js").Tone} Tone */

/** @param {Tone} tone @param {...Child} content */
export function notice(tone, ...content) {
  return h("div.notice", { class: tone, role: tone === "bad" ? "alert" : null }, mark(tone), h("div", content));
}

/** @param {(Error & {status?: number}) | null | undefined} error */
export function errorNotice(error) {
  if (!error) return null;
  if (error.status !== 403) return notice("bad", h("span.verbatim", error.message));
  const signIn = links.signIn + "?next=" + encodeURIComponent(location.pathname + location.search);
  return session.state === "signed-in"
    ? notice("warn", "Permission denied. Your token does not allow this, or is no longer valid. ", h("a", { href: signIn }, "Use another token"))
    : notice("warn", "Permission denied. This needs a token. ", h("a", { href: signIn }, "Sign in"));
}

/**
 * Shows a source's data once it has come, and its error if it has one. The banner speaks for a lost agent.
 * @template T @param {import("../core/live.js").Source<T>} source @param {(data: T) => Child} view @returns {Child}
 */
export function loaded(source, view) {
  const { data, error } = source;
  const explained = contact.lostAt && data !== undefined;
  return [!explained && errorNotice(error), data === undefined ? !error && h("p.loading", "Loading…") : view(data)];
}

/** @param {...Child} content */
export const empty = (...content) => h("p.empty", content);

const toastMs = 6_000;
/** @type {Set<{id: number, text: string, tone: Tone}>} */
const toasts = new Set();
let lastToast = 0;

/** Says something for a while. A failure stays until it is dismissed. @param {string} text @param {Tone} [tone] */
export function toast(text, tone = "done") {
  const shown = { id: ++lastToast, text, tone };
  for (const other of toasts) if (other.text === text) toasts.delete(other);
  toasts.add(shown);
  if (tone !== "bad") setTimeout(() => toasts.delete(shown) && redraw(), toastMs);
  redraw();
}

export function toastList() {
  return h("div.toasts", { role: "status" }, [...toasts].map((shown) =>
    h("div.toast", { key: shown.id }, mark(shown.tone), h("span.verbatim", shown.text),
      h("button.quiet", { type: "button", "aria-label": "Dismiss", onclick: () => toasts.delete(shown) }, "×")),
  ));
}

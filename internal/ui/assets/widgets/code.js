// A text area with line numbers. It grows with its text, so the two never scroll apart.

import { h } from "../core/dom.js";

/**
 * @param {{id: string, label: string, value: string, rows: number, marked: (number | undefined)[], change: (text: string) => void}} spec
 *   rows is the least height; marked are the lines with errors
 */
export function codeArea({ id, label, value, rows, marked, change }) {
  const lines = value.split("\n").length;
  const oninput = (/** @type {{target: HTMLTextAreaElement}} */ event) => change(event.target.value);
  return h("div.code",
    marked.map((line) => line && h("div.marked", { style: { "--at": line } })),
    h("div.numbers", { "aria-hidden": true }, Array.from({ length: lines }, (_, i) => i + 1).join("\n")),
    h("textarea", { id, "aria-label": label, rows: Math.max(rows, lines + 1), wrap: "off", spellcheck: "false", autocapitalize: "off", value, oninput }),
  );
}

/** Puts the caret at the start of a line's text. @param {string} id @param {number} line */
export function goToLine(id, line) {
  const area = /** @type {HTMLTextAreaElement} */ (document.getElementById(id));
  const lines = area.value.split("\n");
  const at = lines.slice(0, line - 1).reduce((sum, text) => sum + text.length + 1, 0) + Math.max(lines[line - 1]?.search(/\S/) ?? 0, 0);
  area.setSelectionRange(at, at);
  area.focus({ preventScroll: true });
  scrollBy(0, area.getBoundingClientRect().top + line * parseFloat(getComputedStyle(area).lineHeight) - innerHeight / 2);
}

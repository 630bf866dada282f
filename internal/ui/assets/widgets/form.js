// Form fields. Each has a label.

import { h } from "../core/dom.js";

/** @typedef {import("../core/dom.js").Child} Child */

/** @param {string} label @param {Child} control @param {Child} [hint] */
export function field(label, control, hint) {
  return h("label.field", h("span.label", label), control, hint && h("span.hint", hint));
}

/** @param {string} label @param {import("../core/dom.js").Props} props */
export function checkbox(label, props) {
  return h("label.check", h("input", { type: "checkbox", ...props }), label);
}

/** The key "/" leads here. @param {string} label @param {string} value @param {(text: string) => void} change */
export function searchBox(label, value, change) {
  const oninput = (/** @type {{target: HTMLInputElement}} */ event) => change(event.target.value);
  return h("input.search", { type: "search", "aria-label": label, placeholder: label, autocomplete: "off", spellcheck: "false", value, oninput });
}

/** @param {string} label @param {string} value @param {[value: string, text: string][]} options @param {(value: string) => void} change */
export function select(label, value, options, change) {
  const onchange = (/** @type {{target: HTMLSelectElement}} */ event) => change(event.target.value);
  const all = options.some(([own]) => own === value) ? options : [...options, [value, value]];
  return h("select", { "aria-label": label, value, onchange }, all.map(([own, text]) => h("option", { key: own, value: own }, text)));
}

/** Returns the view of a menu that sets ?namespace=. Call it once, when the page opens. @param {import("../core/router.js").Page} page */
export function namespaceFilter(page) {
  const namespaces = page.live("/v1/namespaces", { every: 30_000 });
  return () => select("Namespace", page.query("namespace") || "*",
    [["*", "All namespaces"], ...(namespaces.data ?? []).map((/** @type {{Name: string}} */ { Name }) => [Name, Name])],
    (namespace) => page.setQuery({ namespace: namespace === "*" ? "" : namespace }));
}

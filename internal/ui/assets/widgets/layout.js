// The parts that pages are made of.

import { h } from "../core/dom.js";
import { relative, shortID, toDate } from "../core/format.js";

/** @typedef {import("../core/dom.js").Child} Child */

/** @param {{title: Child, trail?: [label: string, href: string][], badges?: Child, actions?: Child}} spec */
export function pageHeader({ title, trail = [], badges, actions }) {
  return h("header.page-header",
    h("div",
      trail.length > 0 && h("nav.trail", { "aria-label": "Breadcrumbs" }, trail.map(([label, href]) => h("a", { href }, label))),
      h("div.title", h("h1", title), badges),
    ),
    h("div.actions", actions),
  );
}

/** A titled card. Tables and facts reach its edges; wrap anything else in h("div.body"). @param {string | {title: string, aside?: Child}} head @param {...Child} content */
export function card(head, ...content) {
  const { title, aside = null } = typeof head === "string" ? { title: head } : head;
  return h("section.card", { "aria-label": title }, h("header", h("h2", title), h("div.actions", aside)), content);
}

/** Labelled values in a row. Those without a value are left out. @param {Record<string, Child>} values */
export function facts(values) {
  const known = Object.entries(values).filter(([, value]) => value != null && value !== false && value !== "");
  return h("dl.facts", known.map(([name, value]) => h("div", { key: name }, h("dt", name), h("dd", value))));
}

/** Names and values of a user's own, such as metadata, sorted by name. @param {Record<string, Child> | null} values */
export function pairs(values) {
  const names = Object.keys(values ?? {}).sort();
  return h("dl.pairs", names.map((name) => h("div", { key: name }, h("dt", name), h("dd", values?.[name]))));
}

/** @param {[label: string, href: string, current: boolean][]} items */
export function tabs(items) {
  return h("nav.tabs", { "aria-label": "Sections" }, items.map(([label, href, current]) => h("a", { key: href, href, "aria-current": current ? "page" : null }, label)));
}

/** @param {number | string | Date | null | undefined} time in nanoseconds, or RFC 3339 */
export function ago(time) {
  const date = toDate(time);
  return date ? h("time", { datetime: date.toISOString(), title: date.toLocaleString() }, relative(date)) : "–";
}

/** @param {string} id @param {string} href */
export const idLink = (id, href) => h("a.mono", { href, title: id }, shortID(id));

// Tables. At a phone's width each row becomes a card, with its columns' titles as labels.

import { h } from "../core/dom.js";
import { empty } from "./notice.js";

/** @typedef {import("../core/dom.js").Child} Child */

/**
 * @template Row
 * @typedef {object} Column
 * @property {string} title
 * @property {(row: Row) => Child} cell
 * @property {string} [class] "number" aligns right, "control" holds one button, "wide" takes the spare room, and on a phone "minor" is left out and "plain" has no label
 * @property {(row: Row) => string | number} [sortBy] lets the user sort by the column, in a pagedTable
 */

/**
 * @template Row
 * @typedef {{label: string, columns: Column<Row>[], rows: Row[], key: (row: Row) => string | number, empty?: Child}} Table
 */

/** @template Row @param {Table<Row>} spec @param {(column: Column<Row>) => Child} [heading] */
export function table({ label, columns, rows, key, empty: whenEmpty = "None." }, heading = plainHeading) {
  if (!rows.length) return empty(whenEmpty);
  return h("div.table", h("table", { "aria-label": label },
    h("thead", h("tr", columns.map(heading))),
    h("tbody", rows.map((row) =>
      h("tr", { key: key(row) }, columns.map((column) => h("td", { class: column.class, "data-title": column.title }, column.cell(row)))),
    )),
  ));
}

/** @param {Column<any>} column */
const plainHeading = (column) => h("th", { scope: "col", class: column.class }, column.title);

const collator = new Intl.Collator("en", { numeric: true });

/** Orders text as people do, with "web[2]" before "web[10]". @param {string | number} a @param {string | number} b */
export function compare(a, b) {
  return typeof a === "number" && typeof b === "number" ? a - b : collator.compare(String(a), String(b));
}

/** Returns a table() that remembers its order and its page. Call it once, when the page opens. */
export function pagedTable(pageSize = 50) {
  let pageNumber = 0;
  let order = { title: "", sign: 1 };

  /** @param {Column<any>} column */
  function heading(column) {
    if (!column.sortBy) return plainHeading(column);
    const sign = order.title === column.title ? order.sign : 0;
    const onclick = () => (order = { title: column.title, sign: -sign || 1 });
    return h("th", { scope: "col", class: column.class, "aria-sort": sign ? (sign > 0 ? "ascending" : "descending") : null },
      h("button.sort", { type: "button", onclick }, column.title));
  }

  /** @template Row @param {Table<Row>} spec @returns {Child} */
  return (spec) => {
    const sortBy = spec.columns.find((column) => column.title === order.title)?.sortBy;
    const all = sortBy ? spec.rows.toSorted((a, b) => order.sign * compare(sortBy(a), sortBy(b))) : spec.rows;
    pageNumber = Math.max(0, Math.min(pageNumber, Math.ceil(all.length / pageSize) - 1));
    const from = pageNumber * pageSize;
    const rows = all.slice(from, from + pageSize);
    return [
      table({ ...spec, rows }, heading),
      pager(`${from + 1}–${from + rows.length} of ${all.length.toLocaleString("en")}`,
        from > 0 && (() => pageNumber--), from + pageSize < all.length && (() => pageNumber++)),
    ];
  };
}

/** Shows nothing if there is only one page. @param {string} place @param {(() => void) | false} previous @param {(() => void) | false} next */
export function pager(place, previous, next) {
  /** @param {string} label @param {(() => void) | false} go */
  const button = (label, go) => h("button.small", { type: "button", "aria-disabled": !go, onclick: go || null }, label);
  return (previous || next) && h("div.pager", h("span.muted", place), button("Previous", previous), button("Next", next));
}

// The sections that list all of a job's allocations, and its evaluations.

import { h } from "../../core/dom.js";
import { links } from "../../core/links.js";
import { allocationTable } from "../../widgets/allocations.js";
import { searchBox, select } from "../../widgets/form.js";
import { ago, idLink } from "../../widgets/layout.js";
import { loaded } from "../../widgets/notice.js";
import { status } from "../../widgets/status.js";
import { pagedTable } from "../../widgets/table.js";
import { outcome } from "../evaluations.js";
import { jobURL } from "./requests.js";

/** @typedef {Record<string, any>} Row */

const clientStatuses = ["running", "pending", "failed", "lost", "unknown", "complete"];

/** @type {import("./job.js").Section} */
export function allocationsSection({ page, key, section, follow }) {
  const allocs = follow(jobURL(key, "/allocations"));
  const table = pagedTable();

  return (job) => {
    /** @type {string[]} */
    const groups = job.TaskGroups.map((/** @type {Row} */ { Name }) => Name);
    const group = page.query("group") || (section !== "allocations" && groups.includes(section) ? section : "*");
    const search = page.query("search").trim().toLowerCase();
    /** @param {Row} alloc */
    const wanted = (alloc) => [alloc.TaskGroup, "*"].includes(group) && [alloc.ClientStatus, ""].includes(page.query("status"))
      && `${alloc.ID} ${alloc.Name} ${alloc.NodeName}`.toLowerCase().includes(search);
    /** @param {string[]} words @returns {[string, string][]} */
    const options = (words) => words.map((word) => [word, word]);
    return [
      h("div.toolbar", { role: "search" },
        searchBox("Search by ID or client", page.query("search"), (search) => page.setQuery({ search })),
        select("Group", group, [["*", "All groups"], ...options(groups)], (group) => page.setQuery({ group })),
        select("Status", page.query("status"), [["", "Any status"], ...options(clientStatuses)], (status) => page.setQuery({ status })),
      ),
      loaded(allocs, (rows) => h("section.card", table(allocationTable(rows.filter(wanted), "job")))),
    ];
  };
}

/** @type {import("./job.js").Section} */
export function evaluationsSection({ key, follow }) {
  const evals = follow(jobURL(key, "/evaluations"));
  const table = pagedTable();

  return () => loaded(evals, (/** @type {Row[]} */ rows) => h("section.card", table({
    label: "Evaluations", empty: "No evaluations.", key: (row) => row.ID, rows: rows.toSorted((a, b) => b.CreateIndex - a.CreateIndex),
    columns: [
      { title: "ID", cell: (row) => idLink(row.ID, links.evaluation(row.ID)) },
      { title: "Status", cell: (row) => status(row.Status), sortBy: (row) => row.Status },
      { title: "Triggered by", cell: (row) => row.TriggeredBy, sortBy: (row) => row.TriggeredBy },
      { title: "Outcome", class: "wide", cell: outcome },
      { title: "Created", class: "number", cell: (row) => ago(row.CreateTime), sortBy: (row) => row.CreateTime },
    ],
  })));
}

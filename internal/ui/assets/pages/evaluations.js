// The Evaluations page. As in Nomad, ?currentEval= opens one above the list.

import { path, withQuery } from "../core/api.js";
import { h } from "../core/dom.js";
import { isOneOf, searchFor } from "../core/filter.js";
import { plural, shortID } from "../core/format.js";
import { links } from "../core/links.js";
import { Cursor } from "../widgets/cursor.js";
import { namespaceFilter, searchBox, select } from "../widgets/form.js";
import { ago, card, facts, idLink, pageHeader } from "../widgets/layout.js";
import { loaded } from "../widgets/notice.js";
import { status } from "../widgets/status.js";
import { table } from "../widgets/table.js";

/** @typedef {Record<string, any>} Evaluation */

const statuses = ["pending", "blocked", "complete", "failed", "canceled"];

/** @param {Evaluation} evaluation */
export function outcome({ FailedTGAllocs, StatusDescription }) {
  const groups = Object.keys(FailedTGAllocs ?? {});
  return groups.length ? `Could not place ${groups.join(", ")}` : StatusDescription;
}

/** @param {Evaluation} evaluation */
const jobLink = ({ JobID, Namespace }) => h("a", { href: links.job(JobID, Namespace) }, JobID);

/** Says why the search for a node failed. @param {Record<string, any>} search */
function obstacles({ NodesEvaluated, ConstraintFiltered, DimensionExhausted }) {
  return [
    ...(NodesEvaluated ? [] : ["No node was eligible."]),
    ...Object.entries(ConstraintFiltered ?? {}).map(([rule, n]) => `${plural(n, "node")} ruled out by ${rule}`),
    ...Object.entries(DimensionExhausted ?? {}).map(([resource, n]) => `${plural(n, "node")} out of ${resource}`),
  ];
}

/** @param {Evaluation} e @param {() => void} close */
function details(e, close) {
  /** @param {string | undefined} id */
  const related = (id) => id && idLink(id, links.evaluation(id));
  const failures = Object.entries(e.FailedTGAllocs ?? {});
  return card({ title: `Evaluation ${shortID(e.ID)}`, aside: h("button.small", { type: "button", onclick: close }, "Close") },
    facts({
      Status: status(e.Status), Job: jobLink(e), Namespace: e.Namespace, "Triggered by": e.TriggeredBy, Priority: e.Priority,
      Client: e.NodeID && idLink(e.NodeID, links.client(e.NodeID)), Created: ago(e.CreateTime), Due: e.WaitUntil && ago(e.WaitUntil),
      Previous: related(e.PreviousEval), Next: related(e.NextEval), "Waits as": related(e.BlockedEval), Note: e.StatusDescription,
    }),
    failures.length > 0 && table({
      label: "Placement failures", key: ([group]) => group, rows: failures,
      columns: [
        { title: "Group", cell: ([group]) => group },
        { title: "Unplaced", class: "number", cell: ([, search]) => search.CoalescedFailures + 1 },
        { title: "Obstacles", class: "wide", cell: ([, search]) => obstacles(search).map((line) => h("div", line)) },
      ],
    }),
  );
}

/** @type {import("../core/router.js").PageFunction} */
export function evaluationsPage(page) {
  page.title = "Evaluations";
  const cursor = new Cursor();
  const filter = () => [...searchFor(page.query("search"), ["ID", "JobID"]), page.query("status") && isOneOf("Status", [page.query("status")])]
    .filter(Boolean).join(" and ");
  const evaluations = page.live(() =>
    withQuery("/v1/evaluations", { namespace: page.query("namespace") || "*", reverse: true, filter: filter(), ...cursor.params }));
  const current = page.live(() => page.query("currentEval") && path`/v1/evaluation/${page.query("currentEval")}`);
  const namespaces = namespaceFilter(page);
  /** @param {string} currentEval */
  const opening = (currentEval) => withQuery("/ui/evaluations", { ...Object.fromEntries(new URLSearchParams(location.search)), currentEval });

  return () => [
    pageHeader({ title: "Evaluations" }),
    page.query("currentEval") && loaded(current, (e) => details(e, () => page.setQuery({ currentEval: "" }))),
    h("div.toolbar", { role: "search", oninput: () => cursor.rewind() },
      searchBox("Search by ID or job", page.query("search"), (search) => page.setQuery({ search })),
      namespaces(),
      select("Status", page.query("status"), [["", "Any status"], ...statuses.map((word) => /** @type {[string, string]} */ ([word, word]))],
        (status) => page.setQuery({ status })),
    ),
    loaded(evaluations, (/** @type {Evaluation[]} */ rows) => h("section.card", { "aria-busy": evaluations.pending },
      table({
        label: "Evaluations", empty: "No evaluation matches.", key: (e) => e.ID, rows,
        columns: [
          { title: "ID", cell: (e) => idLink(e.ID, opening(e.ID)) },
          { title: "Status", class: "plain", cell: (e) => status(e.Status) },
          { title: "Job", cell: jobLink },
          { title: "Triggered by", cell: (e) => e.TriggeredBy },
          { title: "Outcome", class: "wide", cell: outcome },
          { title: "Created", class: "number minor", cell: (e) => ago(e.CreateTime) },
        ],
      }),
      cursor.pager(evaluations),
    )),
  ];
}

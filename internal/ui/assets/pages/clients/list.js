// The Clients page: a map of the nodes, a page of them at a time.

import { withQuery } from "../../core/api.js";
import { h } from "../../core/dom.js";
import { isOneOf, searchFor } from "../../core/filter.js";
import { plural } from "../../core/format.js";
import { links } from "../../core/links.js";
import { Cursor } from "../../widgets/cursor.js";
import { searchBox, select } from "../../widgets/form.js";
import { pageHeader } from "../../widgets/layout.js";
import { empty, errorNotice, loaded } from "../../widgets/notice.js";
import { compare } from "../../widgets/table.js";
import { capacity, nodeState, partialView } from "./capacity.js";

/** @typedef {import("./capacity.js").Node} Node */

/** @type {Record<string, string>} */
const stateFilters = {
  ready: `Status == "ready" and SchedulingEligibility == "eligible"`,
  draining: "DrainStrategy is not nil",
  ineligible: `SchedulingEligibility == "ineligible"`,
  initializing: `Status == "initializing"`,
  disconnected: `Status == "disconnected"`,
  down: `Status == "down"`,
};

const jobsNamed = 4;

/** @type {import("../../core/router.js").PageFunction} */
export function clientsPage(page) {
  page.title = "Clients";
  const cursor = new Cursor();
  const filter = () => [...searchFor(page.query("search"), ["Name", "ID", "Datacenter", "NodePool", "NodeClass"]), stateFilters[page.query("status")]]
    .filter(Boolean).join(" and ");
  const nodes = page.live(() => withQuery("/v1/nodes", { resources: true, filter: filter(), ...cursor.params }));
  // The servers look at every allocation for this, so it does not follow each change.
  const allocs = page.live(() => nodes.data?.length && withQuery("/v1/allocations", {
    namespace: "*", resources: true, task_states: "false", stale: true,
    filter: `${isOneOf("NodeID", nodes.data.map((/** @type {Node} */ { ID }) => ID))} and ${isOneOf("ClientStatus", ["pending", "running", "unknown"])}`,
  }), { every: 5_000 });

  /** @param {Node[]} rows */
  function map(rows) {
    if (!rows.length) return h("section.card", empty(filter() ? "No client matches." : "No client has joined yet."));
    const byNode = Map.groupBy(allocs.data ?? [], (/** @type {Record<string, any>} */ alloc) => alloc.NodeID);
    return h("div.node-map", { "aria-busy": nodes.pending }, rows.toSorted((a, b) => compare(a.Name, b.Name)).map((node) => {
      const own = byNode.get(node.ID) ?? [];
      return h("section.card.node", { key: node.ID, "aria-label": node.Name },
        h("header", h("h2", h("a", { href: links.client(node.ID) }, node.Name)), nodeState(node)),
        h("div.body.stack",
          h("p.muted", [node.Datacenter, `pool ${node.NodePool}`, node.NodeClass, allocs.data && plural(own.length, "allocation")].filter(Boolean).join(" · ")),
          allocs.data && capacity(node, own, jobsNamed),
        ),
      );
    }));
  }

  return () => [
    pageHeader({ title: "Clients" }),
    h("div.toolbar", { role: "search", oninput: () => cursor.rewind() },
      searchBox("Search by name, datacenter, pool or class", page.query("search"), (search) => page.setQuery({ search })),
      select("Status", page.query("status"), [["", "Any status"], ...Object.keys(stateFilters).map((word) => /** @type {[string, string]} */ ([word, word]))],
        (status) => page.setQuery({ status })),
    ),
    ![0, 403].includes(allocs.error?.status ?? 0) && errorNotice(allocs.error),
    loaded(nodes, (rows) => [map(rows), cursor.pager(nodes), partialView()]),
  ];
}

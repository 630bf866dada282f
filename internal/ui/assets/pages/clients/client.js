// One node.

import { path } from "../../core/api.js";
import { h } from "../../core/dom.js";
import { shortID, toDate } from "../../core/format.js";
import { allocationTable } from "../../widgets/allocations.js";
import { searchBox } from "../../widgets/form.js";
import { ago, card, facts, pageHeader, pairs } from "../../widgets/layout.js";
import { empty, loaded, notice } from "../../widgets/notice.js";
import { status } from "../../widgets/status.js";
import { pagedTable, table } from "../../widgets/table.js";
import { nodeActions } from "./actions.js";
import { capacity, nodeState, partialView } from "./capacity.js";

/** @typedef {import("./capacity.js").Node} Node */

const jobsNamed = 24;

/** @param {Node} node */
function drivers({ Drivers }) {
  return card("Drivers", table({
    label: "Drivers", empty: "No drivers.", key: ([name]) => name, rows: Object.entries(Drivers ?? {}),
    columns: [
      { title: "Driver", cell: ([name]) => name },
      { title: "Health", class: "plain", cell: ([, d]) => status(!d.Detected ? "undetected" : d.Healthy ? "healthy" : "unhealthy") },
      { title: "Note", cell: ([, d]) => !d.Healthy && d.HealthDescription },
      { title: "Changed", class: "number minor", cell: ([, d]) => ago(d.UpdateTime) },
    ],
  }));
}

/** @param {Node} node */
function events({ Events }) {
  /** @type {[number, Record<string, any>][]} */
  const rows = [...(Events ?? []).entries()].reverse();
  return card("Events", table({
    label: "Events", empty: "No events.", key: ([i]) => i, rows,
    columns: [
      { title: "Event", cell: ([, e]) => [e.Message, " ", h("span.muted", Object.entries(e.Details ?? {}).map((pair) => pair.join(": ")).join(", "))] },
      { title: "Subsystem", class: "minor", cell: ([, e]) => e.Subsystem },
      { title: "When", class: "number plain", cell: ([, e]) => ago(e.Timestamp) },
    ],
  }));
}

/** @param {Node} node */
function drainNotice({ DrainStrategy: drain }) {
  return drain && notice("warn", "Draining since ", ago(drain.StartedAt), ". ",
    drain.Deadline > 0 && toDate(drain.ForceDeadline) && ["What is left is stopped ", ago(drain.ForceDeadline), "."]);
}

/** @type {import("../../core/router.js").PageFunction} */
export function clientPage(page) {
  const { id } = page.params;
  const node = page.live(path`/v1/node/${id}`, { onData: ({ Name }) => (page.title = Name) });
  const allocs = page.live(path`/v1/node/${id}/allocations`);
  const allocTable = pagedTable(10);
  let search = "";

  /** @param {Record<string, string> | null} values */
  function matching(values) {
    const found = Object.entries(values ?? {}).filter((pair) => pair.join(" ").toLowerCase().includes(search.trim().toLowerCase()));
    return found.length ? pairs(Object.fromEntries(found)) : empty("None.");
  }

  /** @param {Node} n */
  const content = (n) => [
    drainNotice(n),
    facts({
      ID: h("span.mono", n.ID), Address: n.HTTPAddr, Datacenter: n.Datacenter, Pool: n.NodePool, Class: n.NodeClass,
      Version: n.Attributes?.["drover.version"] ? `Drover ${n.Attributes["drover.version"]}` : n.Attributes?.["nomad.version"], Eligibility: n.SchedulingEligibility,
    }),
    loaded(allocs, (rows) => [
      card("Capacity", h("div.body.stack", capacity(n, rows ?? [], jobsNamed), partialView())),
      card("Allocations", allocTable(allocationTable(rows ?? [], "client"))),
    ]),
    h("div.columns", drivers(n), events(n)),
    h("div.toolbar", { role: "search" }, searchBox("Search attributes and metadata", search, (text) => (search = text))),
    h("div.columns", card("Attributes", matching(n.Attributes)), card("Metadata", matching(n.Meta))),
  ];

  return () => [
    pageHeader({
      title: node.data?.Name ?? shortID(id), trail: [["Clients", "/ui/clients"]],
      badges: node.data && nodeState(node.data), actions: node.data && nodeActions(node.data),
    }),
    node.error?.status === 404 ? notice("idle", "There is no such client. It may have been collected.") : loaded(node, content),
  ];
}

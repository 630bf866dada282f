// The table of allocations, for a job or for a client.

import { h } from "../core/dom.js";
import { shortID } from "../core/format.js";
import { links } from "../core/links.js";
import { ago, idLink } from "./layout.js";
import { status, tag } from "./status.js";
import { compare } from "./table.js";

/** @typedef {Record<string, any>} Allocation as the API lists it */

/** @param {Allocation} alloc */
export const isLive = (alloc) => ["pending", "running", "unknown"].includes(alloc.ClientStatus);

/** @param {Allocation} alloc */
const restarts = (alloc) => Object.values(alloc.TaskStates ?? {}).reduce((sum, task) => sum + (task.Restarts ?? 0), 0);

/** @param {Allocation} alloc */
export function allocationState(alloc) {
  const { Canary, Healthy } = alloc.DeploymentStatus ?? {};
  return h("span.inline", status(alloc.ClientStatus), isLive(alloc) && [
    alloc.DesiredStatus !== "run" && tag("stopping"), Canary && tag("canary"), Healthy === false && status("unhealthy"),
  ]);
}

/**
 * Describes a table, with the live allocations first.
 * @param {Allocation[]} allocs @param {"job" | "client"} of leaves out the column that would say the same in each row
 * @returns {import("./table.js").Table<Allocation>}
 */
export function allocationTable(allocs, of) {
  /** @param {Allocation} a */
  const version = (a) => a.JobVersion ?? a.Job?.Version;
  return {
    label: "Allocations",
    empty: "No allocations.",
    key: (a) => a.ID,
    rows: allocs.toSorted((a, b) => Number(isLive(b)) - Number(isLive(a)) || b.CreateIndex - a.CreateIndex || compare(a.Name, b.Name)),
    columns: [
      { title: "ID", cell: (a) => idLink(a.ID, links.allocation(a.ID)) },
      { title: "Group", cell: (a) => [a.TaskGroup, h("span.muted", a.Name.match(/\[\d+\]$/)?.[0])], sortBy: (a) => a.Name },
      { title: "Status", cell: allocationState, sortBy: (a) => a.ClientStatus },
      of === "job"
        ? { title: "Client", cell: (a) => h("a", { href: links.client(a.NodeID) }, a.NodeName || shortID(a.NodeID)), sortBy: (a) => a.NodeName }
        : { title: "Job", cell: (a) => h("a", { href: links.job(a.JobID, a.Namespace) }, a.JobID), sortBy: (a) => a.JobID },
      { title: "Version", class: "number", cell: version, sortBy: version },
      { title: "Restarts", class: "number minor", cell: restarts, sortBy: restarts },
      { title: "Created", class: "number minor", cell: (a) => ago(a.CreateTime), sortBy: (a) => a.CreateTime },
      { title: "Changed", class: "number minor", cell: (a) => ago(a.ModifyTime), sortBy: (a) => a.ModifyTime },
    ],
  };
}

/** Names an allocation's tasks, in the job's order. @param {Allocation} alloc in full @returns {string[]} */
export function tasksOf({ Job, TaskGroup }) {
  return Job.TaskGroups.find((/** @type {{Name: string}} */ { Name }) => Name === TaskGroup)?.Tasks.map((/** @type {{Name: string}} */ { Name }) => Name) ?? [];
}

// What a node has, and which jobs take it.

import { h } from "../../core/dom.js";
import { mebibytes, megahertz } from "../../core/format.js";
import { links } from "../../core/links.js";
import { session } from "../../core/session.js";
import { isLive } from "../../widgets/allocations.js";
import { status } from "../../widgets/status.js";

/** @typedef {Record<string, any>} Node */
/** @typedef {import("../../widgets/allocations.js").Allocation} Allocation */
/** @typedef {{name: string, of: (resources: any) => number, show: (amount: number) => string}} Resource */

/** Nodes, their reserves and tasks all name these alike. @type {Resource[]} */
const resources = [
  { name: "Memory", of: (r) => r?.Memory?.MemoryMB ?? 0, show: mebibytes },
  { name: "CPU", of: (r) => r?.Cpu?.CpuShares ?? 0, show: megahertz },
];

/** @param {Node} node */
export function nodeState({ Status, Drain, SchedulingEligibility }) {
  return status(Status !== "ready" ? Status : Drain ? "draining" : SchedulingEligibility === "ineligible" ? "ineligible" : Status);
}

/** Warns whoever may not see every namespace that a node can be fuller than it looks. */
export function partialView() {
  return session.state !== "no-acls" && session.token?.Type !== "management" && h("p.hint", "Only the jobs that your token may read are counted.");
}

/** Counts as the scheduler does: tasks that run before or after the main ones share their room. @param {Allocation} alloc @param {Resource} resource */
function taken({ AllocatedResources: given }, resource) {
  const sums = { before: 0, main: 0, after: 0, always: 0 };
  for (const [name, task] of Object.entries(given?.Tasks ?? {})) {
    const { Hook = "", Sidecar = false } = given.TaskLifecycles?.[name] ?? {};
    sums[Hook === "prestart" ? (Sidecar ? "always" : "before") : Hook === "poststop" ? "after" : "main"] += resource.of(task);
  }
  return sums.always + Math.max(sums.before, sums.main, sums.after);
}

/** Lists the jobs of the live allocations, with what they take of each resource. The most memory comes first. @param {Allocation[]} allocs */
function tenantsOf(allocs) {
  return [...Map.groupBy(allocs.filter(isLive), (a) => `${a.JobID}@${a.Namespace}`)]
    .map(([key, own]) => ({
      key, job: own[0].JobID, namespace: own[0].Namespace, amounts: resources.map((resource) => own.reduce((sum, a) => sum + taken(a, resource), 0)),
    }))
    .sort((a, b) => b.amounts[0] - a.amounts[0] || a.key.localeCompare(b.key));
}

/** The golden angle keeps neighbours apart, however many there are. @param {number} rank */
const hueOf = (rank) => (230 + rank * 137.5) % 360;

/** Draws a bar for each resource, and names the jobs in them. @param {Node} node @param {Allocation[]} allocs @param {number} named bounds that list */
export function capacity(node, allocs, named) {
  const tenants = tenantsOf(allocs);
  return h("div.capacity",
    resources.map((resource, i) => {
      const total = resource.of(node.NodeResources) - resource.of(node.ReservedResources);
      const used = tenants.reduce((sum, { amounts }) => sum + amounts[i], 0);
      return h("div.resource",
        h("div.amounts", h("span", resource.name), h("span.muted", `${resource.show(used)} of ${resource.show(total)}`)),
        h("div.fill", { "aria-hidden": true }, tenants.map(({ key, job, amounts }, rank) =>
          h("span", { key, title: `${job}: ${resource.show(amounts[i])}`, style: { width: `${(100 * amounts[i]) / total}%`, "--hue": hueOf(rank) } }))),
      );
    }),
    h("ul.tenants",
      tenants.slice(0, named).map(({ key, job, namespace, amounts }, rank) =>
        h("li", { key, style: { "--hue": hueOf(rank) } }, h("a", { href: links.job(job, namespace) }, job), " ", h("span.muted", mebibytes(amounts[0])))),
      tenants.length > named && h("li.more.muted", `and ${tenants.length - named} more`),
    ),
  );
}

// What a node has, and which jobs take it.

import { h } from "../../core/dom.js";
import { mebibytes, megahertz } from "../../core/format.js";
import { links } from "../../core/links.js";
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

/** Counts as the scheduler does: tasks that run before or after the main ones share their room. @param {Allocation} alloc @param {Resource} resource */
function taken({ AllocatedResources: given }, resource) {
  const sums = { before: 0, main: 0, after: 0, always: 0 };
  for (const [name, task] of Object.entries(given?.Tasks ?? {})) {
    const { Hook = "", Sidecar = false } = given.TaskLifecycles?.[name] ?? {};
    sums[Hook === "prestart" ? (Sidecar ? "always" : "before") : Hook === "poststop" ? "after" : "main"] += resource.of(task);
  }
  return sums.always + Math.max(sums.before, sums.main, sums.after);
}

/** Lists the jobs of the live allocations, the largest first. @param {Allocation[]} allocs @param {Resource} resource */
function shares(allocs, resource) {
  return [...Map.groupBy(allocs.filter(isLive), (a) => `${a.JobID}@${a.Namespace}`)]
    .map(([key, own]) => ({ key, job: own[0].JobID, namespace: own[0].Namespace, amount: own.reduce((sum, a) => sum + taken(a, resource), 0) }))
    .sort((a, b) => b.amount - a.amount || a.key.localeCompare(b.key));
}

/** A job has the same colour on every node. @param {string} key */
const hueOf = (key) => [...key].reduce((hue, char) => (hue * 31 + char.charCodeAt(0) * 47) % 360, 0);

/** Draws a bar for each resource, and names the jobs in them. @param {Node} node @param {Allocation[]} allocs @param {number} named bounds that list */
export function capacity(node, allocs, named) {
  const byMemory = shares(allocs, resources[0]);
  return h("div.capacity",
    resources.map((resource) => {
      const total = resource.of(node.NodeResources) - resource.of(node.ReservedResources);
      const parts = shares(allocs, resource);
      const used = parts.reduce((sum, { amount }) => sum + amount, 0);
      return h("div.resource",
        h("div.amounts", h("span", resource.name), h("span.muted", `${resource.show(used)} of ${resource.show(total)}`)),
        h("div.fill", { "aria-hidden": true }, parts.map(({ key, job, amount }) =>
          h("span", { key, title: `${job}: ${resource.show(amount)}`, style: { width: `${(100 * amount) / total}%`, "--hue": hueOf(key) } }))),
      );
    }),
    h("ul.tenants",
      byMemory.slice(0, named).map(({ key, job, namespace, amount }) =>
        h("li", { key, style: { "--hue": hueOf(key) } }, h("a", { href: links.job(job, namespace) }, job), " ", h("span.muted", mebibytes(amount)))),
      byMemory.length > named && h("li.more.muted", `and ${byMemory.length - named} more`),
    ),
  );
}

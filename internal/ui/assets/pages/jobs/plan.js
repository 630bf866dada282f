// What the scheduler would do with a job.

import { h } from "../../core/dom.js";
import { plural } from "../../core/format.js";
import { ago } from "../../widgets/layout.js";
import { notice } from "../../widgets/notice.js";
import { jobDiff } from "./diff.js";

const updateWords = {
  Place: "to create", Canary: "to try as a canary", DestructiveUpdate: "to replace", InPlaceUpdate: "to update in place",
  Migrate: "to move", Stop: "to stop", Ignore: "left alone",
};

/** @param {import("./requests.js").Job} job @param {Record<string, any>} reply */
export function planReport(job, reply) {
  const updates = Object.entries(reply.Annotations?.DesiredTGUpdates ?? {});
  const failures = Object.entries(reply.FailedTGAllocs ?? {});
  /** @type {{JobID: string}[]} */
  const preempted = reply.Annotations?.PreemptedAllocs ?? [];
  return [
    h("div.body.stack",
      h("p", reply.JobModifyIndex ? "This updates " : "This creates ", h("strong", job.ID), " in the namespace ", h("strong", job.Namespace), ".",
        reply.NextPeriodicLaunch && [" It would next launch ", ago(reply.NextPeriodicLaunch), "."]),
      updates.length > 0 && h("ul", updates.map(([group, counts]) => h("li", h("strong", group), `: ${updateText(counts)}`))),
      updates.length > 0 && !failures.length && notice("done", "There is room for this step."),
      failures.map(([group, metric]) => placementFailure(group, metric)),
      preempted.length > 0
        && notice("warn", `It would evict ${plural(preempted.length, "allocation")} of ${[...new Set(preempted.map((alloc) => alloc.JobID))].join(", ")}.`),
      reply.Warnings && notice("warn", h("span.verbatim", reply.Warnings.trim())),
    ),
    jobDiff(reply.Diff),
  ];
}

/** @param {Record<string, number>} counts */
function updateText(counts) {
  return Object.entries(updateWords).filter(([kind]) => counts[kind]).map(([kind, words]) => `${counts[kind]} ${words}`).join(", ") || "no allocations";
}

/** @param {string} group @param {Record<string, any>} metric */
function placementFailure(group, metric) {
  /** @param {Record<string, number> | undefined} counts @param {(name: string, nodes: string) => string} say */
  const each = (counts, say) => Object.entries(counts ?? {}).map(([name, count]) => say(name, plural(count, "node")));
  const reasons = [
    ...(metric.NodesEvaluated ? [] : ["No node is ready in its node pool and datacenters."]),
    ...each(metric.ConstraintFiltered, (name, nodes) => `${name}: rules out ${nodes}`),
    ...each(metric.DimensionExhausted, (name, nodes) => `${name}: exhausted on ${nodes}`),
  ];
  return notice("warn", `${plural((metric.CoalescedFailures ?? 0) + 1, "allocation")} of `, h("strong", group), " cannot be placed.",
    h("ul", reasons.map((reason) => h("li", reason))));
}

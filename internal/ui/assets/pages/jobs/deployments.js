// A job's deployments, and how far each has come.

import { path, put, withQuery } from "../../core/api.js";
import { h } from "../../core/dom.js";
import { can } from "../../core/session.js";
import { action } from "../../widgets/action.js";
import { ago, card } from "../../widgets/layout.js";
import { empty, loaded } from "../../widgets/notice.js";
import { stateBar, status } from "../../widgets/status.js";
import { table } from "../../widgets/table.js";
import { jobURL } from "./requests.js";

/** @typedef {Record<string, any>} Deployment */

/** @type {import("./job.js").Section} */
export function deploymentsSection({ key, follow }) {
  const deployments = follow(jobURL(key, "/deployments"));
  return () => loaded(deployments, (/** @type {Deployment[]} */ all) =>
    all.length ? all.toSorted((a, b) => b.CreateIndex - a.CreateIndex).map(deploymentCard) : empty("This job has no deployments."));
}

/** @param {Deployment} deployment */
export function deploymentCard(deployment) {
  const active = !["successful", "failed", "cancelled"].includes(deployment.Status);
  const groups = Object.entries(deployment.TaskGroups ?? {}).map(([name, state]) => ({ name, ...state }));
  const awaitsPromotion = groups.some((group) => group.DesiredCanaries > 0 && !group.Promoted);
  const aside = [
    h("span.muted", deployment.StatusDescription),
    status(deployment.Status, deployment.Status === "running" ? "busy" : undefined),
    active && awaitsPromotion && promote(deployment),
    active && fail(deployment),
  ];
  return card({ title: `Deployment of version ${deployment.JobVersion}`, aside }, table({
    label: "Progress", rows: groups, key: (group) => group.name,
    columns: [
      { title: "Group", cell: (group) => group.name },
      { title: "Canaries", cell: canaries },
      { title: "Reverts on failure", class: "minor", cell: (group) => (group.AutoRevert ? "yes" : "no") },
      { title: "Progress", class: "wide", cell: progress },
      active
        ? { title: "Deadline", class: "number minor", cell: (group) => ago(group.RequireProgressBy) }
        : { title: "Ended", class: "number", cell: () => ago(deployment.ModifyTime) },
    ],
  }));
}

/** @param {Deployment} group */
function canaries({ DesiredCanaries, PlacedCanaries, Promoted }) {
  return DesiredCanaries ? `${PlacedCanaries?.length ?? 0} of ${DesiredCanaries}${Promoted ? ", promoted" : ""}` : "none";
}

/** @param {Deployment} group */
function progress({ DesiredTotal, PlacedAllocs, HealthyAllocs: healthy, UnhealthyAllocs: unhealthy }) {
  return stateBar({ healthy, starting: PlacedAllocs - healthy - unhealthy, unhealthy, "to go": DesiredTotal - PlacedAllocs });
}

/** @param {Deployment} deployment @param {string} verb @param {object} [body] */
function send({ ID, Namespace: namespace }, verb, body) {
  return put(withQuery(path`/v1/deployment/${verb}/${ID}`, { namespace }), { DeploymentID: ID, ...body });
}

/** @param {Deployment} deployment */
function promote(deployment) {
  return action({
    label: "Promote", primary: true, small: true, can: can("promote-deployment", deployment.Namespace), done: "Promoted the canaries.",
    ask: { title: `Promote version ${deployment.JobVersion}?`, body: h("p", "The canaries are accepted, and the older allocations are replaced.") },
    run: () => send(deployment, "promote", { All: true }),
  });
}

/** @param {Deployment} deployment */
function fail(deployment) {
  const reverts = Object.values(deployment.TaskGroups ?? {}).some((group) => group.AutoRevert);
  return action({
    label: "Fail", danger: true, small: true, can: can("fail-deployment", deployment.Namespace), done: "Failed the deployment.",
    ask: {
      title: `Fail the deployment of version ${deployment.JobVersion}?`,
      body: h("p", "It places nothing more.", reverts && " The job goes back to its last stable version."),
    },
    run: () => send(deployment, "fail"),
  });
}

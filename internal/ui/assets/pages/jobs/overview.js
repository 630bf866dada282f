// A job's first section: what is wrong with it, and what it runs.

import { withQuery } from "../../core/api.js";
import { h } from "../../core/dom.js";
import { mebibytes, megahertz } from "../../core/format.js";
import { links } from "../../core/links.js";
import { allocationTable } from "../../widgets/allocations.js";
import { ago, card, facts, pairs } from "../../widgets/layout.js";
import { loaded } from "../../widgets/notice.js";
import { table } from "../../widgets/table.js";
import { scale } from "./actions.js";
import { Cursor } from "../../widgets/cursor.js";
import { deploymentCard } from "./deployments.js";
import { explanation } from "./explanation.js";
import { isParent, jobURL, launchesURL } from "./requests.js";
import { jobBar, jobKind, jobState, tallyBar } from "./standing.js";

/** @typedef {import("./requests.js").Job} Job */

const allocationsShown = 10;

/** @type {import("./job.js").Section} */
export function overviewSection({ key, job: current, overview, follow }) {
  const cursor = new Cursor();
  const why = follow(jobURL(key, "/why"));
  const deployment = follow(() => (overview()?.LatestDeployment ? jobURL(key, "/deployment") : null));
  const allocs = follow(() => (current.data && !isParent(current.data) ? jobURL(key, "/allocations") : null));
  const launches = follow(() => (current.data && isParent(current.data) ? launchesURL(key, cursor.params) : null));

  /** @param {Job} job */
  const isNews = (job) => deployment.data?.JobVersion === job.Version && !["successful", "cancelled"].includes(deployment.data.Status);

  return (job) => [
    about(job, overview()),
    loaded(why, (data) => explanation(job, data)),
    isNews(job) && deploymentCard(deployment.data),
    isParent(job) && card("Launches", loaded(launches, (rows) => [launchTable(rows), cursor.pager(launches)])),
    card("Groups", groupTable(job, overview())),
    !isParent(job) && newestAllocations(job, allocs),
    Object.keys(job.Meta ?? {}).length > 0 && card("Metadata", pairs(job.Meta)),
  ];
}

/** @param {Job} job @param {import("./standing.js").Overview | undefined} overview */
function about(job, overview) {
  /** @type {{Label: string, Url: string}[]} */
  const webLinks = (job.UI?.Links ?? []).filter((/** @type {{Url: string}} */ { Url }) => /^https?:\/\//i.test(Url));
  const { Spec, Specs, TimeZone } = job.Periodic ?? {};
  return [
    job.UI?.Description && h("p.verbatim", job.UI.Description),
    facts({
      ID: job.ID !== job.Name && job.ID,
      Type: jobKind(overview ?? job),
      Namespace: job.Namespace,
      Schedule: job.Periodic && [h("code", Spec || Specs?.join("; ")), ` ${TimeZone || "UTC"}`],
      Datacenters: job.Datacenters?.map((/** @type {string} */ name) => (name === "*" ? "any" : name)).join(", "),
      "Node pool": job.NodePool,
      Priority: job.Priority,
      Version: job.Version,
      Submitted: ago(job.SubmitTime),
      Links: webLinks.length > 0
        && h("span.inline", webLinks.map(({ Label, Url }) => h("a", { href: Url, target: "_blank", rel: "noreferrer" }, Label || Url))),
    }),
  ];
}

/** @param {Job} job @param {import("./standing.js").Overview | undefined} overview */
function groupTable(job, overview) {
  /** @param {Job} group @param {string} resource */
  const sum = (group, resource) => group.Tasks.reduce((/** @type {number} */ total, /** @type {Job} */ task) => total + task.Resources[resource], 0);
  /** @param {Job} group */
  const cpu = (group) => [sum(group, "Cores") && `${sum(group, "Cores")} cores`, sum(group, "CPU") && megahertz(sum(group, "CPU"))].filter(Boolean).join(" + ");
  const perNode = ["system", "sysbatch"].includes(job.Type);
  const runs = !isParent(job);
  /** @param {Job} group */
  const href = (group) => withQuery(links.job(job.ID, job.Namespace, "allocations"), { group: group.Name });

  /** @type {(import("../../widgets/table.js").Column<Job> | false)[]} */
  const columns = [
    { title: "Group", cell: (group) => (runs ? h("a", { href: href(group) }, group.Name) : group.Name) },
    { title: "Tasks", cell: (group) => group.Tasks.map((/** @type {Job} */ task) => task.Name).join(", ") },
    { title: "CPU", class: "number", cell: cpu },
    { title: "Memory", class: "number", cell: (group) => mebibytes(sum(group, "MemoryMB")) },
    { title: "Count", class: "number", cell: (group) => (perNode && group.Count ? "per node" : group.Count) },
    runs && { title: "Allocations", class: "wide plain", cell: (group) => tallyBar(overview?.Standing?.Groups[group.Name]) },
    runs && !job.Stop && job.Type !== "sysbatch" && { title: "", class: "control", cell: (group) => scale(job, group) },
  ];
  return table({ label: "Groups", rows: job.TaskGroups, key: (group) => group.Name, columns: columns.filter((column) => column !== false) });
}

/** @param {Job} job @param {import("../../core/live.js").Source} allocs */
function newestAllocations(job, allocs) {
  const count = allocs.data?.length;
  const aside = count > allocationsShown && h("a", { href: links.job(job.ID, job.Namespace, "allocations") }, `All ${count.toLocaleString("en")}`);
  return card({ title: "Allocations", aside }, loaded(allocs, (rows) => {
    const spec = allocationTable(rows, "job");
    return table({ ...spec, rows: spec.rows.slice(0, allocationsShown) });
  }));
}

/** @param {import("./standing.js").Overview[]} rows */
function launchTable(rows) {
  return table({
    label: "Launches", rows, key: (child) => child.ID, empty: "It has launched nothing yet.",
    columns: [
      { title: "Launch", cell: (child) => h("a", { href: links.job(child.ID, child.Namespace) }, child.ID.slice(child.ParentID.length + 1)) },
      { title: "Status", cell: jobState },
      { title: "Launched", cell: (child) => ago(child.SubmitTime) },
      { title: "Allocations", class: "wide", cell: jobBar },
    ],
  });
}

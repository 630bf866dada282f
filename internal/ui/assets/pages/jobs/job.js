// The Job page: its header, and the section that the address names.

import { h } from "../../core/dom.js";
import { links, parseJobAddress } from "../../core/links.js";
import { pageHeader, tabs } from "../../widgets/layout.js";
import { loaded, notice } from "../../widgets/notice.js";
import { jobActions } from "./actions.js";
import { deploymentsSection } from "./deployments.js";
import { definitionSection } from "./definition.js";
import { allocationsSection, evaluationsSection } from "./lists.js";
import { overviewSection } from "./overview.js";
import { isParent, jobURL, statusesURL } from "./requests.js";
import { jobState } from "./standing.js";
import { versionsSection } from "./versions.js";

/**
 * @typedef {object} JobContext
 * @property {import("../../core/router.js").Page} page
 * @property {import("./requests.js").JobKey} key
 * @property {string} section is the address's last segment, which may name a group
 * @property {import("../../core/live.js").Source<import("./requests.js").Job>} job
 * @property {() => import("./standing.js").Overview | undefined} overview
 * @property {(url: string | (() => string | null)) => import("../../core/live.js").Source} follow asks again whenever the job moves
 */

/** @typedef {(context: JobContext) => (job: import("./requests.js").Job) => import("../../core/dom.js").Child} Section */

/** @type {{name: string, label: string, open: Section, suits?: (job: import("./requests.js").Job) => boolean}[]} */
const sections = [
  { name: "", label: "Overview", open: overviewSection },
  { name: "allocations", label: "Allocations", open: allocationsSection, suits: (job) => !isParent(job) },
  { name: "deployments", label: "Deployments", open: deploymentsSection, suits: (job) => ["service", "system"].includes(job.Type) },
  { name: "versions", label: "Versions", open: versionsSection },
  { name: "evaluations", label: "Evaluations", open: evaluationsSection, suits: (job) => !isParent(job) },
  { name: "definition", label: "Definition", open: definitionSection },
];

/** Nomad has more sections. These lead to the overview, and the rest, such as a group's, to the allocations. */
const inOverview = ["dispatch", "services", "variables"];

/** @type {import("../../core/router.js").PageFunction} */
export function jobPage(page) {
  const { id, namespace, section } = parseJobAddress(page.rawParams.address, page.query("namespace"));
  const key = { ID: id, Namespace: namespace };
  page.title = id;

  // One blocking query hears of any change to the job, its allocations, deployment and launches. The rest follow it.
  /** @type {import("../../core/live.js").Source[]} */
  const followers = [];
  const statuses = page.live(statusesURL({}), { body: { Jobs: [key] }, onData: () => followers.forEach((source) => source.nudge()) });
  /** @type {JobContext["follow"]} */
  function follow(url) {
    const source = page.live(url, { every: 5_000 });
    followers.push(source);
    return source;
  }

  const job = follow(jobURL(key));
  const overview = () => statuses.data?.[0];
  const shown = sections.find(({ name }) => name === section) ?? sections[inOverview.includes(section) ? 0 : 1];
  const view = shown.open({ page, key, section, job, overview, follow });

  /** @type {[string, string]} */
  const home = ["Jobs", "/ui/jobs"];
  return () => [
    pageHeader({
      title: job.data?.Name ?? id,
      trail: job.data?.ParentID ? [home, [job.data.ParentID, links.job(job.data.ParentID, namespace)]] : [home],
      badges: job.data && overview() && jobState(overview()),
      actions: job.data && jobActions(job.data),
    }),
    job.error?.status === 404
      ? notice("idle", "There is no job ", h("strong", id), " in the namespace ", h("strong", namespace), ". It may have been purged.")
      : loaded(job, (data) => [
        tabs(sections.filter(({ suits }) => suits?.(data) ?? true).map(({ name, label }) => [label, links.job(id, namespace, name), name === shown.name])),
        view(data),
      ]),
  ];
}

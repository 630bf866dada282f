// The Allocation page: its header, and the section that the address names.

import { path } from "../../core/api.js";
import { h } from "../../core/dom.js";
import { shortID } from "../../core/format.js";
import { links } from "../../core/links.js";
import { navigate } from "../../core/router.js";
import { allocationState, tasksOf } from "../../widgets/allocations.js";
import { pageHeader, tabs } from "../../widgets/layout.js";
import { loaded, notice } from "../../widgets/notice.js";
import { allocationActions } from "./actions.js";
import { filesSection } from "./files.js";
import { logsSection } from "./logs.js";
import { overviewSection } from "./overview.js";

/** @typedef {import("../../widgets/allocations.js").Allocation} Allocation */
/** @typedef {{page: import("../../core/router.js").Page, id: string, alloc: import("../../core/live.js").Source<Allocation>}} AllocationContext */
/** @typedef {(context: AllocationContext) => (alloc: Allocation) => import("../../core/dom.js").Child} Section */

/** @type {{name: string, label: string, open: Section}[]} */
const sections = [
  { name: "", label: "Overview", open: overviewSection },
  { name: "logs", label: "Logs", open: logsSection },
  { name: "fs", label: "Files", open: filesSection },
];

/** @type {import("../../core/router.js").PageFunction} */
export function allocationPage(page) {
  const { id, task, section = "" } = page.params;
  /** @param {Allocation} data */
  function onData(data) {
    page.title = data.Name;
    // Without a task named fs, Nomad's fs/logs is the directory of a task named logs.
    if (task === "fs" && section === "logs" && !tasksOf(data).includes(task)) navigate(links.file(id, [section]), { replace: true });
  }
  const alloc = page.live(path`/v1/allocation/${id}`, { onData });
  const view = (sections.find(({ name }) => name === section) ?? sections[0]).open({ page, id, alloc });

  return () => [
    pageHeader({
      title: alloc.data?.Name ?? shortID(id),
      trail: alloc.data ? [["Jobs", "/ui/jobs"], [alloc.data.JobID, links.job(alloc.data.JobID, alloc.data.Namespace)]] : [["Jobs", "/ui/jobs"]],
      badges: alloc.data && [h("span.mono.muted", shortID(id)), allocationState(alloc.data)],
      actions: alloc.data && allocationActions(alloc.data),
    }),
    alloc.error?.status === 404
      ? notice("idle", "There is no such allocation. It may have been collected.")
      : loaded(alloc, (data) => [tabs(sections.map(({ name, label }) => [label, links.allocation(id) + (name && `/${name}`), name === section])), view(data)]),
  ];
}

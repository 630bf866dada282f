// The Jobs page. The servers search and page, so it costs the browser the same for any number of jobs.

import { h, redraw } from "../../core/dom.js";
import { links } from "../../core/links.js";
import { withQuery } from "../../core/api.js";
import { namespaceFilter, searchBox, select } from "../../widgets/form.js";
import { ago, pageHeader } from "../../widgets/layout.js";
import { loaded } from "../../widgets/notice.js";
import { table } from "../../widgets/table.js";
import { Cursor } from "../../widgets/cursor.js";
import { jobFilter, launchesURL, statusesURL } from "./requests.js";
import { jobBar, jobKind, jobState } from "./standing.js";

/** @typedef {import("./standing.js").Overview} Overview */

const troubled = ["degraded", "failed", "unplaced", "pending"];
const states = ["running", "deploying", ...troubled, "complete", "idle", "stopped"];
const types = ["service", "batch", "system", "sysbatch"];
const launchesShown = 8;
const typingMs = 120;

/** @param {string[]} words @returns {[string, string][]} */
const options = (words) => words.map((word) => [word, word[0].toUpperCase() + word.slice(1)]);
/** @param {Overview} job */
const keyOf = (job) => `${job.ID}@${job.Namespace}`;

/** @type {import("../../core/router.js").PageFunction} */
export function jobsPage(page) {
  page.title = "Jobs";
  const cursor = new Cursor();
  /** The parent whose launches are shown. @type {Overview | undefined} */
  let unfolded;

  // A search has the servers look at every job, so it waits for a gap in the typing.
  let search = page.query("search");
  let typing = 0;
  /** @param {string} text */
  function searchFor(text) {
    page.setQuery({ search: text });
    clearTimeout(typing);
    typing = setTimeout(() => {
      search = text;
      cursor.rewind();
      redraw();
    }, typingMs);
  }

  function filter() {
    const status = page.query("status");
    return jobFilter({ search, type: page.query("type"), states: status === "attention" ? troubled : status ? [status] : [] });
  }

  // Only a child's ID has the slash that follows its parent's.
  const searchesChildren = () => search.includes("/");
  const jobs = page.live(() =>
    statusesURL({ namespace: page.query("namespace") || "*", filter: filter(), include_children: searchesChildren(), ...cursor.params }));
  const launches = page.live(() => (unfolded ? launchesURL(unfolded, { per_page: launchesShown }) : null));
  const namespaces = namespaceFilter(page);

  /** @param {{target: Element}} event */
  const rewindForMenu = (event) => event.target.matches("select") && cursor.rewind();
  /** @param {string} name */
  const setter = (name) => (/** @type {string} */ value) => page.setQuery({ [name]: value });
  /** @param {Overview} job */
  const isUnfolded = (job) => unfolded !== undefined && keyOf(unfolded) === keyOf(job) && !searchesChildren();

  /** @param {Overview} job @returns {Overview[]} */
  function withLaunches(job) {
    if (!isUnfolded(job) || launches.pending) return [job];
    const children = (launches.data ?? []).map((/** @type {Overview} */ child) => ({ ...child, folded: true }));
    return [job, ...children];
  }

  /** @param {Overview} job */
  function name(job) {
    const href = links.job(job.ID, job.Namespace);
    if (job.folded) return h("div.job-name.child", h("a", { href }, job.ID.slice(job.ParentID.length + 1)));
    const count = Object.values(job.Standing?.Launches ?? {}).reduce((sum, n) => sum + n, 0);
    const onclick = () => (unfolded = isUnfolded(job) ? undefined : job);
    return h("div.job-name",
      h("a", { href }, job.Name),
      job.Name !== job.ID && h("span.muted", job.ID),
      count > 0 && !searchesChildren() && h("button.fold", { type: "button", "aria-expanded": isUnfolded(job), "aria-label": `Launches of ${job.Name}`, onclick },
        isUnfolded(job) && count > launchesShown ? `${launchesShown} of ${count}` : count),
    );
  }

  /** @type {import("../../widgets/table.js").Column<Overview>[]} */
  const columns = [
    { title: "Job", cell: name },
    { title: "Status", class: "plain", cell: jobState },
    { title: "Namespace", class: "plain", cell: (job) => job.Namespace },
    { title: "Type", class: "plain", cell: jobKind },
    { title: "Allocations", class: "wide plain", cell: jobBar },
    { title: "Submitted", class: "number minor", cell: (job) => ago(job.SubmitTime) },
  ];

  return () => [
    pageHeader({ title: "Jobs", actions: h("a.button.primary", { href: withQuery("/ui/jobs/run", { namespace: page.query("namespace") }) }, "Run a job") }),
    h("div.toolbar", { role: "search", onchange: rewindForMenu },
      searchBox("Search jobs", page.query("search"), searchFor),
      namespaces(),
      select("Status", page.query("status"), [["", "Any status"], ["attention", "Needs attention"], ...options(states)], setter("status")),
      select("Type", page.query("type"), [["", "Any type"], ...options(types)], setter("type")),
    ),
    loaded(jobs, (rows) => h("section.card", { "aria-busy": jobs.pending },
      table({ label: "Jobs", columns, key: keyOf, rows: rows.flatMap(withLaunches), empty: filter() ? "No job matches." : "There are no jobs here yet." }),
      cursor.pager(jobs),
    )),
  ];
}

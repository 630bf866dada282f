// An allocation's tasks, what they use, its ports and checks, and what has happened to it.

import { path } from "../../core/api.js";
import { h } from "../../core/dom.js";
import { bytes, megahertz, plural, shortID, toDate } from "../../core/format.js";
import { links } from "../../core/links.js";
import { tasksOf } from "../../widgets/allocations.js";
import { ago, card, facts, idLink } from "../../widgets/layout.js";
import { empty, notice } from "../../widgets/notice.js";
import { plot } from "../../widgets/plot.js";
import { mark, status } from "../../widgets/status.js";
import { table } from "../../widgets/table.js";

/** @typedef {import("../../widgets/allocations.js").Allocation} Allocation */
/** @typedef {Record<string, any>} Row */
/** @typedef {{at: number, tasks: Record<string, Row>}} Sample */

const sampleMs = 2_000;
const samplesKept = 150;

/** @param {Allocation} a */
function about(a) {
  /** @param {string | undefined} id */
  const other = (id) => id && idLink(id, links.allocation(id));
  return facts({
    Client: h("a", { href: links.client(a.NodeID) }, a.NodeName || shortID(a.NodeID)), Namespace: a.Namespace, "Job version": a.Job.Version,
    Created: ago(a.CreateTime), Evaluation: idLink(a.EvalID, links.evaluation(a.EvalID)),
    Replaces: other(a.PreviousAllocation), "Replaced by": other(a.NextAllocation), "Stopped because": a.DesiredStatus !== "run" && a.DesiredDescription,
  });
}

/** @param {Allocation} alloc @param {string} name @param {Sample[]} samples */
function task(alloc, name, samples) {
  const { State = "pending", Failed = false, Restarts = 0 } = alloc.TaskStates?.[name] ?? {};
  const given = alloc.AllocatedResources?.Tasks[name];
  /** @param {(usage: Row) => number} read */
  const series = (read) => samples.filter(({ tasks }) => tasks[name]).map(({ at, tasks }) => ({ at, value: read(tasks[name].ResourceUsage) }));
  const aside = [
    Restarts > 0 && h("span.muted", plural(Restarts, "restart")), status(Failed ? "failed" : State),
    h("a.button.small", { href: links.logs(alloc.ID, name), "aria-label": `Logs of ${name}` }, "Logs"),
  ];
  return card({ title: `Task ${name}`, aside }, State === "running" && h("div.body.columns",
    plot({ label: "CPU", points: series((u) => u.CpuStats.TotalTicks), limit: given?.Cpu.CpuShares ?? 0, show: megahertz }),
    plot({ label: "Memory", points: series((u) => u.MemoryStats.RSS || u.MemoryStats.Usage), limit: (given?.Memory.MemoryMB ?? 0) * 2 ** 20, show: bytes }),
  ));
}

/** @param {Allocation} alloc */
function ports({ AllocatedResources }) {
  /** @type {Row[]} */
  const rows = AllocatedResources?.Shared.Ports ?? [];
  return rows.length > 0 && card("Ports", table({
    label: "Ports", key: (p) => p.Label, rows,
    columns: [
      { title: "Name", cell: (p) => p.Label },
      { title: "Address", cell: (p) => h("span.mono", `${p.HostIP.includes(":") ? `[${p.HostIP}]` : p.HostIP}:${p.Value}`) },
      { title: "Inside", class: "number", cell: (p) => (p.To > 0 ? p.To : p.Value) },
    ],
  }));
}

/** @param {Row[]} rows */
function checks(rows) {
  return rows.length > 0 && card("Checks", table({
    label: "Checks", key: (c) => c.ID, rows,
    columns: [
      { title: "Check", cell: (c) => [c.Check, " ", h("span.muted", c.Service)] },
      { title: "Status", class: "plain", cell: (c) => status(c.Status) },
      { title: "Output", cell: (c) => h("span.verbatim", c.Output) },
    ],
  }));
}

/** @param {Row} event @returns {import("../../widgets/status.js").Tone} */
function toneOf({ Type, FailsTask, ExitCode, Signal }) {
  if (FailsTask || /Fail|Unhealthy|Not Restarting/.test(Type)) return "bad";
  if (Type === "Terminated") return ExitCode || Signal ? "warn" : "done";
  return Type === "Started" ? "good" : "idle";
}

/** @param {Allocation} alloc */
function timeline({ TaskStates }) {
  const events = Object.entries(TaskStates ?? {})
    .flatMap(([task, { Events }]) => (Events ?? []).map((/** @type {Row} */ event) => ({ ...event, task })))
    .reverse().sort((a, b) => b.Time - a.Time);
  return card("Timeline", events.length === 0 ? empty("The client has reported nothing yet.") : h("ol.timeline", events.map((e) =>
    h("li",
      h("span.muted", toDate(e.Time)?.toLocaleTimeString()), mark(toneOf(e)),
      h("div", h("strong", e.Type), " ", h("span.muted", e.task), h("div.verbatim", e.DisplayMessage)), h("span.muted", ago(e.Time))),
  )));
}

/** The banner speaks for a lost agent. @param {string} what @param {import("../../core/api.js").ApiError | undefined} error */
const unanswered = (what, error) => error && error.status > 0 && notice("warn", `Its client cannot say ${what}: `, h("span.verbatim", error.message));

/** @type {import("./allocation.js").Section} */
export function overviewSection({ page, id, alloc }) {
  /** @type {Sample[]} */
  let samples = [];
  /** @param {string} url */
  const whileRunning = (url) => () => (alloc.data?.ClientStatus === "running" ? url : null);
  const usage = page.live(whileRunning(path`/v1/client/allocation/${id}/stats`), {
    every: sampleMs, onData: ({ Tasks }) => (samples = [...samples.slice(1 - samplesKept), { at: Date.now(), tasks: Tasks ?? {} }]),
  });
  const results = page.live(whileRunning(path`/v1/client/allocation/${id}/checks`), { every: sampleMs });

  return (a) => [
    about(a),
    unanswered("what it uses", usage.error),
    unanswered("how its checks stand", usage.error ? undefined : results.error),
    tasksOf(a).map((name) => task(a, name, samples)),
    h("div.columns", ports(a), checks(Object.values(results.data ?? {}))),
    timeline(a),
  ];
}

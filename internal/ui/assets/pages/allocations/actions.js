// What can be done to an allocation.

import { path, put } from "../../core/api.js";
import { h } from "../../core/dom.js";
import { can } from "../../core/session.js";
import { action } from "../../widgets/action.js";
import { isLive, tasksOf } from "../../widgets/allocations.js";
import { field } from "../../widgets/form.js";

/** @typedef {import("../../widgets/allocations.js").Allocation} Allocation */

/** @param {Allocation} alloc */
export function allocationActions(alloc) {
  if (!isLive(alloc) || alloc.DesiredStatus !== "run") return null;
  const { ID, Name } = alloc;
  const allowed = can("alloc-lifecycle", alloc.Namespace);
  const task = field("Task", h("select", { name: "task" },
    h("option", { value: "" }, "All that are running"), tasksOf(alloc).map((name) => h("option", { value: name }, name))));
  const signal = field("Signal", h("input", { name: "signal", value: "SIGHUP", required: true, autocomplete: "off", spellcheck: "false" }));
  return [
    action({
      label: "Restart", can: allowed, done: `Restarted ${Name}.`,
      ask: { title: `Restart ${Name}?`, body: [h("p", "Its tasks stop, and start again on the same client."), task] },
      run: ({ task }) => put(path`/v1/client/allocation/${ID}/restart`, { TaskName: task }),
    }),
    action({
      label: "Signal", can: allowed, done: `Signalled ${Name}.`,
      ask: { title: `Send ${Name} a signal?`, body: [signal, task], confirm: "Send" },
      run: ({ task, signal }) => put(path`/v1/client/allocation/${ID}/signal`, { Task: task, Signal: signal.trim().toUpperCase() }),
    }),
    action({
      label: "Stop", danger: true, can: allowed, done: `Stopped ${Name}.`,
      ask: { title: `Stop ${Name}?`, body: h("p", "Its tasks stop. If the job still needs it, a new allocation takes its place.") },
      run: () => put(path`/v1/allocation/${ID}/stop`),
    }),
  ];
}

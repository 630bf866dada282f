// What can be done to a job.

import { del, get, put } from "../../core/api.js";
import { h } from "../../core/dom.js";
import { navigate } from "../../core/router.js";
import { can } from "../../core/session.js";
import { action } from "../../widgets/action.js";
import { field } from "../../widgets/form.js";
import { dispatch } from "./dispatch.js";
import { isParameterized, isParent, jobURL, registerURL } from "./requests.js";

/** @typedef {import("./requests.js").Job} Job */

/** The buttons of the page's header. Each has a place of its own, so that none turns into another under a finger. @param {Job} job */
export function jobActions(job) {
  return [
    !job.Stop && isParameterized(job) && dispatch(job),
    !job.Stop && job.Periodic?.Enabled && !isParameterized(job) && forceLaunch(job),
    job.Stop && start(job),
    !job.Stop && stop(job),
    job.Status === "dead" && purge(job),
  ];
}

/** @param {Job} job */
const effectOfStop = (job) => (isParent(job) ? "It launches nothing more." : "All its allocations stop.");

/** @param {Job} job */
function stop(job) {
  return action({
    label: "Stop", danger: true, can: can("deregister-job", job.Namespace), done: `Stopped ${job.Name}.`,
    ask: { title: `Stop ${job.Name}?`, body: h("p", `${effectOfStop(job)} Its versions are kept, and you can start it again.`) },
    run: () => del(jobURL(job)),
  });
}

/** @param {Job} job */
function purge(job) {
  return action({
    label: "Purge", danger: true, can: can("purge-job", job.Namespace), done: `Purged ${job.Name}.`,
    ask: { title: `Purge ${job.Name}?`, body: h("p", "The job and all its versions are deleted. This cannot be undone.") },
    run: () => del(jobURL(job, "", { purge: true })).then(() => navigate("/ui/jobs")),
  });
}

/** Registers the job again, with its source, and with the scaling policies that its stop turned off. @param {Job} job */
function start(job) {
  async function run() {
    const [{ Versions }, Submission] = await Promise.all([
      get(jobURL(job, "/versions")),
      get(jobURL(job, "/submission", { version: job.Version })).catch(() => null), // a job need not have one
    ]);
    const before = Versions.find((/** @type {Job} */ version) => !version.Stop);
    const Job = Object.assign(structuredClone(job), { Stop: false });
    for (const group of Job.TaskGroups) {
      const policy = before?.TaskGroups.find((/** @type {Job} */ { Name }) => Name === group.Name)?.Scaling;
      if (policy && group.Scaling) group.Scaling.Enabled = policy.Enabled;
    }
    await put(registerURL(job.Namespace), { Job, Submission, EnforceIndex: true, JobModifyIndex: job.JobModifyIndex });
  }
  return action({ label: "Start", primary: true, can: can("register-job", job.Namespace), done: `Started ${job.Name}.`, run });
}

/** @param {Job} job */
function forceLaunch(job) {
  return action({
    label: "Launch now", primary: true, can: can("force-periodic-job", job.Namespace), done: `Launched ${job.Name}.`,
    run: () => put(jobURL(job, "/periodic/force")),
  });
}

/** @param {Job} job */
export function startHeldWork(job) {
  return action({
    label: "Start held work again", primary: true, small: true, can: can("evaluate-job", job.Namespace), done: "The failed allocations are being replaced.",
    run: () => put(jobURL(job, "/evaluate"), { EvalOptions: { ForceReschedule: true } }),
  });
}

/** @param {Job} job @param {Record<string, any>} group */
export function scale(job, group) {
  const { Min = 0, Max = null } = group.Scaling ?? {};
  const input = h("input", { name: "count", type: "number", required: true, autofocus: true, min: Min, max: Max, value: String(group.Count) });
  const hint = `It is ${group.Count} now. A lower count stops allocations.${group.Scaling ? ` Its policy allows ${Min} to ${Max}.` : ""}`;
  return action({
    label: "Scale", small: true, can: can("scale-job", job.Namespace), done: `Scaled ${group.Name}.`,
    ask: { title: `Scale ${group.Name}`, body: field("Count", input, hint) },
    run: ({ count }) => put(jobURL(job, "/scale"), { Target: { Group: group.Name }, Count: Number(count), Message: "scaled in the web UI" }),
  });
}

/** A version holds whether the job was stopped, so a revert can stop or start it. @param {Job} job @param {Job} target */
export function revert(job, target) {
  const [stops, starts] = [target.Stop && !job.Stop, job.Stop && !target.Stop];
  let effect = "Allocations that differ from it are replaced.";
  if (stops) effect = `That version is a stopped one, so this stops the job. ${effectOfStop(job)}`;
  else if (starts) effect = "The job is stopped now, and this starts it.";
  else if (job.Stop) effect = "The job stays stopped.";
  return action({
    label: "Revert", small: true, danger: stops, can: can("revert-job", job.Namespace),
    done: `Reverted to version ${target.Version}${stops ? `, which stopped ${job.Name}` : ""}.`,
    ask: {
      title: `Revert ${job.Name} to version ${target.Version}?`,
      body: h("p", `Its definition becomes version ${job.Version + 1}. ${effect}`),
      confirm: stops ? "Revert and stop" : starts ? "Revert and start" : "Revert",
    },
    run: () => put(jobURL(job, "/revert"), { JobID: job.ID, JobVersion: target.Version, EnforcePriorVersion: job.Version }),
  });
}

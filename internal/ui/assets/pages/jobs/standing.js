// How a job stands, from a row of /v1/jobs/statuses.

import { h } from "../../core/dom.js";
import { stateBar, status } from "../../widgets/status.js";

/**
 * @typedef {Record<"Running" | "Pending" | "Unknown" | "Failed" | "Unplaced" | "Complete", number>} Tally
 * @typedef {object} Standing
 * @property {string} State
 * @property {boolean} Periodic
 * @property {boolean} Parameterized
 * @property {Tally} Total
 * @property {Record<string, Tally>} Groups
 * @property {Record<string, number> | null} Launches by status
 */

/** Nomad's servers, in a cluster that is being migrated, give no Standing. @typedef {import("./requests.js").Job & {Standing?: Standing}} Overview */

/** @param {Overview} job */
export const jobState = (job) => status(job.Standing?.State ?? job.Status);

/** @param {Overview} job */
export const jobKind = (job) => (job.Standing?.Periodic ? "periodic" : job.Standing?.Parameterized ? "parameterized" : job.Type);

/** @param {Tally | undefined} tally */
export function tallyBar(tally) {
  return tally && stateBar(Object.fromEntries(Object.entries(tally).map(([state, count]) => [state.toLowerCase(), count])));
}

/** A job's allocations, or a parent's launches. @param {Overview} job */
export function jobBar(job) {
  const launches = job.Standing?.Launches;
  if (!launches) return tallyBar(job.Standing?.Total);
  const { running = 0, pending = 0, dead: ended = 0 } = launches;
  return running + pending + ended ? stateBar({ running, pending, ended }) : h("span.legend", "no launches");
}

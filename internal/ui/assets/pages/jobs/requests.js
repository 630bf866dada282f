// The API's addresses for jobs.

import { path, withQuery } from "../../core/api.js";
import { literal, searchFor } from "../../core/filter.js";

/** @typedef {{ID: string, Namespace: string}} JobKey */
/** @typedef {JobKey & Record<string, any>} Job as the API gives it */

/** Says whether a job can be dispatched. Its children keep the block. @param {Job} job */
export const isParameterized = (job) => Boolean(job.ParameterizedJob) && !job.Dispatched;

/** Says whether a job launches others, and runs nothing itself. @param {Job} job */
export const isParent = (job) => Boolean(job.Periodic) || isParameterized(job);

/** @param {JobKey} job @param {string} [rest] such as "/versions" @param {Record<string, any>} [params] */
export function jobURL(job, rest = "", params = {}) {
  return withQuery(path`/v1/job/${job.ID}` + rest, { namespace: job.Namespace, ...params });
}

/** @param {string} namespace */
export const registerURL = (namespace) => withQuery("/v1/jobs", { namespace });

/** @param {Record<string, any>} params */
export const statusesURL = (params) => withQuery("/v1/jobs/statuses", { standing: true, ...params });

/** @param {{search: string, states: string[], type: string}} wanted */
export function jobFilter({ search, states, type }) {
  return [
    ...searchFor(search, ["Name", "NamespacedID.ID"]),
    type && `Type matches \`^${literal(type)}$\``,
    states.length > 0 && `Standing.State matches \`^(${states.map(literal).join("|")})$\``,
  ].filter(Boolean).join(" and ");
}

/** Lists what a periodic or parameterized job has launched. @param {JobKey} parent @param {Record<string, any>} params */
export function launchesURL(parent, params) {
  const filter = `ParentID matches \`^${literal(parent.ID)}$\``;
  return statusesURL({ namespace: parent.Namespace, prefix: `${parent.ID}/`, include_children: true, filter, ...params });
}

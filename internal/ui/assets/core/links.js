// The addresses of pages, which have the shapes of Nomad's.

import { path, segments, withQuery } from "./api.js";

/** @typedef {{id: string, namespace: string, section: string}} JobAddress */

export const links = {
  /** @param {string} id @param {string} namespace @param {string} [section] */
  job: (id, namespace, section = "") => path`/ui/jobs/${id}@${namespace}` + (section && path`/${section}`),
  /** @param {string} id */
  allocation: (id) => path`/ui/allocations/${id}`,
  /** @param {string} id @param {string} task */
  logs: (id, task) => path`/ui/allocations/${id}/${task}/logs`,
  /** The top directory stands where a task's name does, since fs/logs is the log of a task. @param {string} id @param {string[]} parts */
  file: (id, [top, ...rest]) => path`/ui/allocations/${id}/` + segments((top ? [top, "fs", ...rest] : ["fs"]).join("/")),
  /** @param {string} id */
  client: (id) => path`/ui/clients/${id}`,
  /** @param {string} id */
  evaluation: (id) => withQuery("/ui/evaluations", { currentEval: id }),
  /** @param {string} name @param {string} namespace */
  service: (name, namespace) => path`/ui/services/${name}@${namespace}`,
  /** @param {string} at @param {string} namespace */
  variable: (at, namespace) => `/ui/variables/var/${segments(at)}@${encodeURIComponent(namespace)}`,
  signIn: "/ui/settings/tokens",
};

/** Any other last segment of an address without a namespace belongs to the ID, which may hold slashes. */
const jobSections = /\/(definition|versions|deployments|allocations|evaluations|services|clients|variables|dispatch)$/;

/** Unescapes text, and leaves a stray % as it is. @param {string} text */
export function unescaped(text) {
  try {
    return decodeURIComponent(text);
  } catch {
    return text;
  }
}

/**
 * Reads what follows /ui/jobs/. Nomad's CLI escapes nothing, and a namespace has no @, so the last one divides.
 * @param {string} rest as it stands in the URL @param {string | null} namespace from the query @returns {JobAddress}
 */
export function parseJobAddress(rest, namespace) {
  if (!namespace && !rest.includes("@")) rest = rest.replaceAll("%40", "@");
  const [, id, ownNamespace, section] = rest.match(/^(.+)@([^@/]+)(?:\/([^@]*))?$/) ?? [];
  if (id) return { id: unescaped(id), namespace: unescaped(ownNamespace), section: unescaped(section ?? "") };
  return { id: unescaped(rest.replace(jobSections, "")), namespace: namespace || "default", section: rest.match(jobSections)?.[1] ?? "" };
}

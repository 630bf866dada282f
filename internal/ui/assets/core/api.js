// Requests to the agent. The token travels in a header and never in a cookie, so no other site can spend it.

import { redraw } from "./dom.js";

const tokenKey = "drover.token";

export const token = {
  get: () => localStorage.getItem(tokenKey) ?? "",
  /** @param {string} secret */
  set: (secret) => (secret ? localStorage.setItem(tokenKey, secret) : localStorage.removeItem(tokenKey)),
  /** @param {() => void} listener is called when another tab signs in or out */
  watch: (listener) => addEventListener("storage", (event) => (event.key ?? tokenKey) === tokenKey && listener()),
};

/** lostAt is when the agent stopped answering, or 0. */
export const contact = { lostAt: 0 };

/** Emits "refused" when the agent denies a request. */
export const denials = new EventTarget();

export class ApiError extends Error {
  /** @param {number} status is 0 if the agent did not answer @param {string} message is the response's body */
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

/** A template tag that escapes what it is given: path`/v1/job/${id}`. @param {TemplateStringsArray} parts @param {...(string | number)} values */
export function path(parts, ...values) {
  return String.raw(parts, ...values.map(encodeURIComponent));
}

/** Escapes a path, and keeps its slashes. @param {string} text */
export const segments = (text) => text.split("/").map(encodeURIComponent).join("/");

/** Adds the parameters that have a value. @param {string} url @param {Record<string, any>} params */
export function withQuery(url, params) {
  const query = Object.entries(params)
    .filter(([, value]) => value != null && value !== "" && value !== false)
    .map(([name, value]) => `${name}=${encodeURIComponent(value)}`);
  return query.length ? url + (url.includes("?") ? "&" : "?") + query.join("&") : url;
}

/** @typedef {{method?: string, body?: any, signal?: AbortSignal, secret?: string}} RequestOptions */

/**
 * Returns the response once its headers have come, and throws an ApiError unless it is a success.
 * @param {string} url @param {RequestOptions} options
 */
export async function request(url, { method = "GET", body, signal, secret = token.get() } = {}) {
  const headers = new Headers(secret ? { "X-Nomad-Token": secret } : {});
  let response;
  try {
    response = await fetch(url, { method, headers, signal, body: JSON.stringify(body), cache: "no-store" });
  } catch (error) {
    if (signal?.aborted && signal.reason.name !== "TimeoutError") throw error;
    noteContact(false);
    throw new ApiError(0, "The agent did not answer.");
  }
  // A proxy answers for an agent that is gone. Only the agent's own errors forbid sniffing and are plain text.
  const fromAgent = response.headers.has("X-Content-Type-Options") && response.headers.get("Content-Type")?.startsWith("text/plain");
  noteContact(response.status < 502 || Boolean(fromAgent));
  if (response.status === 403) denials.dispatchEvent(new Event("refused"));
  if (!response.ok) throw new ApiError(response.status, (await response.text()).trim() || `The agent answered with status ${response.status}.`);
  return response;
}

/** @param {boolean} reached */
function noteContact(reached) {
  if (reached === !contact.lostAt) return;
  contact.lostAt = reached ? 0 : Date.now();
  redraw();
}

/** @param {Response} response @returns {Promise<any>} null for an empty body */
export async function readJSON(response) {
  return JSON.parse((await response.text()) || "null");
}

/** @param {string} url @param {RequestOptions} [options] */
export const get = (url, options) => request(url, options).then(readJSON);
/** @param {string} url @param {any} [body] */
export const put = (url, body = {}) => get(url, { method: "PUT", body });
/** @param {string} url */
export const del = (url) => get(url, { method: "DELETE" });

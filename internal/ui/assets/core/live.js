// A source keeps the answer to one request current, with a blocking query where it may and by polling otherwise.

import { readJSON, request, withQuery } from "./api.js";
import { attention, holdConnection, pause } from "./connections.js";
import { redraw } from "./dom.js";

const blockSeconds = 20;
const answerMs = 15_000; // beyond the wait that was asked for, silence means that the agent is lost
const pollMs = 2_000;
const restMs = 300; // between blocking queries, so that a busy cluster does not keep the browser busy

/**
 * @typedef {object} SourceOptions
 * @property {number} [every] polls at this interval, in ms, and never blocks
 * @property {object} [body] makes the request a PUT, for the reads that take one
 * @property {(data: any) => void} [onData] is called with each answer
 */

/** @template [T=any] */
export class Source {
  /** @type {T | undefined} the last answer, which outlasts a loss of contact */
  data;
  /** @type {import("./api.js").ApiError | undefined} */
  error;
  /** The token of the next page, if there is one. */
  nextToken = "";
  /** Whether data is yet to come, or answers an earlier URL. */
  pending = true;

  #url;
  #options;
  #until;
  /** @type {string | null} */
  #current = null;
  #following = new AbortController();
  #nudged = new AbortController();

  /** @param {string | (() => string | null)} url @param {SourceOptions} options @param {AbortSignal} until */
  constructor(url, options, until) {
    this.#url = typeof url === "string" ? () => url : url;
    this.#options = options;
    this.#until = until;
    attention.addEventListener("change", () => this.refresh(), { signal: until });
  }

  /** Follows the URL to where it now points. A null one asks nothing. */
  sync() {
    const url = this.#url() || null;
    if (url === this.#current) return;
    this.#current = url;
    this.pending = true;
    if (!url) this.data = this.error = undefined;
    this.refresh();
  }

  /** Asks again at once. */
  refresh() {
    this.#following.abort();
    this.#following = new AbortController();
    if (this.#current && !document.hidden) this.#follow(this.#current, AbortSignal.any([this.#until, this.#following.signal]));
  }

  /** Cuts the present or the next wait between polls short. Unlike refresh, it lets a slow answer arrive. */
  nudge() {
    this.#nudged.abort();
  }

  /** @param {string} url @param {AbortSignal} signal */
  async #follow(url, signal) {
    const { every } = this.#options;
    let index = 0;
    while (!signal.aborted) {
      this.#nudged = new AbortController();
      const release = index && !every ? holdConnection() : null;
      if (index && !every && !release) await pause(pollMs, signal);
      const asked = performance.now();
      index = await this.#ask(release ? withQuery(url, { index, wait: `${blockSeconds}s` }) : url, release ? blockSeconds : 0, signal);
      release?.();
      // However often it is nudged, a slow request runs at most half of the time.
      if (every && !this.error) await pause(performance.now() - asked, signal);
      await pause(this.error ? pollMs : (every ?? (index ? restMs : pollMs)), AbortSignal.any([signal, this.#nudged.signal]));
    }
  }

  /** @param {string} url @param {number} waitSeconds @param {AbortSignal} signal @returns {Promise<number>} the index to block on, or 0 */
  async #ask(url, waitSeconds, signal) {
    let index = 0;
    try {
      const { body } = this.#options;
      const limited = AbortSignal.any([signal, AbortSignal.timeout(waitSeconds * 1000 + answerMs)]);
      const response = await request(url, { method: body ? "PUT" : "GET", body, signal: limited });
      const data = await readJSON(response);
      signal.throwIfAborted();
      index = Number(response.headers.get("X-Nomad-Index"));
      this.nextToken = response.headers.get("X-Nomad-NextToken") ?? "";
      this.data = data;
      this.error = undefined;
      this.pending = false;
      this.#options.onData?.(data);
    } catch (/** @type {any} */ error) {
      if (signal.aborted) return 0;
      this.error = error;
      // What is gone or forbidden must not stay on show.
      if (error.status >= 400 && error.status < 500) this.data = undefined;
    }
    redraw();
    return index;
  }
}

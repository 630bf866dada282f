// States, each with a word and a shape beside its colour.

import { h } from "../core/dom.js";

/** @typedef {"good" | "busy" | "warn" | "bad" | "done" | "idle"} Tone */

/** @type {Record<Tone, string[]>} */
const wordsOf = {
  good: ["running", "ready", "healthy", "alive", "eligible", "successful", "success", "leader", "stable"],
  busy: ["pending", "starting", "initializing", "deploying", "canary"],
  warn: ["blocked", "queued", "unplaced", "degraded", "draining", "ineligible", "paused", "unknown", "disconnected", "leaving"],
  bad: ["failed", "failure", "lost", "down", "unhealthy"],
  done: ["complete"],
  idle: [],
};

/** @type {Record<Tone, string>} */
const shapes = {
  good: "M6 1.5a4.5 4.5 0 1 0 0 9a4.5 4.5 0 1 0 0-9z",
  busy: "M6 1a5 5 0 1 0 0 10A5 5 0 1 0 6 1zM6 2.5a3.5 3.5 0 0 1 0 7z",
  warn: "M6 1l5.5 9.5H.5z",
  bad: "M2.7 1.3L6 4.6l3.3-3.3 1.4 1.4L7.4 6l3.3 3.3-1.4 1.4L6 7.4l-3.3 3.3-1.4-1.4L4.6 6 1.3 2.7z",
  done: "M10 1.9l1.4 1.4-6.8 6.8-4-4L2 4.7l2.6 2.6z",
  idle: "M2 2h8v8H2zM3.5 3.5v5h5v-5z",
};

/** @param {string} word @returns {Tone} */
export function toneOf(word) {
  return /** @type {Tone[]} */ (Object.keys(wordsOf)).find((tone) => wordsOf[tone].includes(word)) ?? "idle";
}

/** @param {Tone} tone */
export function mark(tone) {
  return h("svg.mark", { class: tone, viewBox: "0 0 12 12", "aria-hidden": true }, h("path", { d: shapes[tone] }));
}

/** @param {string} word @param {Tone} [tone] */
export function status(word, tone = toneOf(word)) {
  return h("span.status", { class: tone }, mark(tone), word);
}

/** A neutral label. @param {import("../core/dom.js").Child} text */
export const tag = (text) => h("span.tag", text);

/**
 * A bar of shares, followed by the same in words.
 * @param {Record<string, number>} counts by state @param {Record<string, Tone>} [tones] for words that toneOf does not know
 */
export function stateBar(counts, tones = {}) {
  const parts = Object.entries(counts)
    .filter(([, count]) => count > 0)
    .map(([word, count]) => ({ word, count, tone: tones[word] ?? toneOf(word) }));
  return h("div.state-bar",
    h("div.bar", { "aria-hidden": true }, parts.map(({ word, count, tone }) => h("span", { key: word, class: tone, style: { "flex-grow": count } }))),
    h("span.legend", parts.map(({ word, count }) => `${count.toLocaleString("en")}\u00a0${word}`).join(", ") || "none"),
  );
}

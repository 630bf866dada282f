// The answer of `nomad job why`. The servers word it; this only lays it out.

import { h } from "../../core/dom.js";
import { links } from "../../core/links.js";
import { idLink } from "../../widgets/layout.js";
import { mark } from "../../widgets/status.js";
import { startHeldWork } from "./actions.js";

/**
 * @typedef {"healthy" | "idle" | "waiting" | "stuck"} State
 * @typedef {object} Finding
 * @property {string} Cause
 * @property {State} State
 * @property {string} Text
 * @property {string[]} Evidence
 * @property {string[]} Allocs
 * @property {{AllocID: string, Task: string, Lines: string[]} | null} Log
 * @property {{Text: string, Command: string}[]} Advice
 * @typedef {{Name: string, Desired: number, Running: number, Findings: Finding[]}} Group
 * @typedef {{State: State, Summary: string, Findings: Finding[], Groups: Group[], Withheld: string[]}} Explanation
 */

/** @type {Record<State, import("../../widgets/status.js").Tone>} */
const tones = { healthy: "good", idle: "idle", waiting: "busy", stuck: "bad" };

/** @param {import("./requests.js").Job} job @param {Explanation} why */
export function explanation(job, why) {
  const stuck = [...why.Findings, ...why.Groups.flatMap((group) => group.Findings)].filter((found) => found.State === "stuck");
  // Waiting for a promotion needs a person, but nothing has gone wrong.
  const tone = stuck.length > 0 && stuck.every((found) => found.Cause === "promotion") ? "warn" : tones[why.State];
  return h("section.card.why", { class: tone, "aria-label": "Explanation" },
    h("header", h("h2", mark(tone), why.Summary)),
    why.Findings.map((found) => finding(job, found)),
    why.Groups.map((group) => group.Findings.map((found) => finding(job, found, group))),
    why.Withheld.map((text) => h("p.withheld.muted", text)),
  );
}

/** @param {import("./requests.js").Job} job @param {Finding} found @param {Group} [group] */
function finding(job, found, group) {
  const { Log: log } = found;
  return h("div.finding", { "data-cause": found.Cause },
    group && h("div.subject", h("strong", group.Name), h("span.muted", `${group.Running} of ${group.Desired} running`)),
    h("div.stack",
      h("h3", found.Text),
      found.Evidence.length > 0 && h("ul", found.Evidence.map((line) => h("li", line))),
      log && h("pre", { title: `The end of the stderr of ${log.Task}` }, log.Lines.join("\n")),
      found.Advice.map(({ Text, Command }) => h("div.advice", h("span.muted", Text), Command && h("code", Command))),
      found.Allocs.length > 0 && h("div.actions",
        found.Cause === "held" && startHeldWork(job),
        h("span.muted", found.Allocs.length === 1 ? "Allocation" : "Allocations"),
        found.Allocs.map((id) => idLink(id, links.allocation(id))),
      ),
    ),
  );
}

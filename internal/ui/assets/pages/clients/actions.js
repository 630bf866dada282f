// What can be done to a node.

import { path, put } from "../../core/api.js";
import { h } from "../../core/dom.js";
import { can } from "../../core/session.js";
import { action } from "../../widgets/action.js";
import { checkbox, field } from "../../widgets/form.js";

/** @typedef {import("./capacity.js").Node} Node */

const nanosecondsInAMinute = 60e9;

/** @param {Node} node */
export function nodeActions(node) {
  const eligible = node.SchedulingEligibility === "eligible";
  return [!node.Drain && eligible && close(node), !node.Drain && !eligible && reopen(node), !node.Drain && drain(node), node.Drain && cancelDrain(node)];
}

/** @param {Node} node @param {string} Eligibility */
const setEligibility = (node, Eligibility) => put(path`/v1/node/${node.ID}/eligibility`, { NodeID: node.ID, Eligibility });

/** @param {Node} node */
function close(node) {
  return action({
    label: "Make ineligible", can: can("node:write"), done: `${node.Name} takes no new work.`, run: () => setEligibility(node, "ineligible"),
    ask: { title: `Make ${node.Name} ineligible?`, body: h("p", "It keeps its allocations, and gets no new ones.") },
  });
}

/** @param {Node} node */
function reopen(node) {
  return action({ label: "Make eligible", primary: true, can: can("node:write"), done: `${node.Name} takes new work.`, run: () => setEligibility(node, "eligible") });
}

/** @param {Node} node */
function drain(node) {
  const minutes = h("input", { name: "minutes", type: "number", min: 0, max: 100_000, value: "60", autofocus: true });
  return action({
    label: "Drain", danger: true, can: can("node:write"), done: `Draining ${node.Name}.`,
    ask: {
      title: `Drain ${node.Name}?`,
      body: [
        h("p", "Its allocations move to other clients, and it gets no new ones."),
        field("Deadline in minutes", minutes, "Whatever is left then is stopped. 0 stops all at once, and an empty field sets no deadline."),
        checkbox("Keep system jobs running", { name: "keepSystem" }),
      ],
    },
    run({ minutes, keepSystem }) {
      const Deadline = minutes === "" ? 0 : Number(minutes) * nanosecondsInAMinute || -1; // the API's 0 is none, and its -1 is now
      return put(path`/v1/node/${node.ID}/drain`, { NodeID: node.ID, DrainSpec: { Deadline, IgnoreSystemJobs: Boolean(keepSystem) } });
    },
  });
}

/** @param {Node} node */
function cancelDrain(node) {
  return action({
    label: "Cancel the drain", can: can("node:write"), done: `${node.Name} takes new work.`,
    run: () => put(path`/v1/node/${node.ID}/drain`, { NodeID: node.ID, DrainSpec: null, MarkEligible: true }),
  });
}

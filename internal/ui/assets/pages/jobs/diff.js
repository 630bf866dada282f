// The difference between two versions of a job. Each line has a sign beside its colour.

import { h } from "../../core/dom.js";
import { tag } from "../../widgets/status.js";

/**
 * @typedef {"Added" | "Deleted" | "Edited" | "None"} Change
 * @typedef {{Type: Change, Name: string, Old: string, New: string, Annotations?: string[]}} FieldDiff
 * @typedef {{Type: Change, Name?: string, ID?: string, Annotations?: string[], Fields?: FieldDiff[],
 *   Objects?: BlockDiff[], TaskGroups?: BlockDiff[], Tasks?: BlockDiff[]}} BlockDiff
 */

const looks = { Added: { sign: "+", tone: "good" }, Deleted: { sign: "−", tone: "bad" }, Edited: { sign: "~", tone: "warn" }, None: { sign: "", tone: "" } };

/** @param {BlockDiff} diff */
export function jobDiff(diff) {
  return diff.Type === "None" ? h("p.body.muted", "The definition does not change.") : h("div.diff", contents(diff, 0));
}

/** @template {{Type: Change}} T @param {T[] | null | undefined} list */
const changed = (list) => (list ?? []).filter((item) => item.Type !== "None");

/** @param {BlockDiff} diff @param {number} depth @returns {import("../../core/dom.js").Child} */
function contents(diff, depth) {
  return [
    changed(diff.Fields).map((field) => line(field, depth, h("span.muted", `${field.Name}: `), values(field))),
    changed(diff.Objects).map((object) => block(object, depth, object.Name)),
    changed(diff.TaskGroups).map((group) => block(group, depth, `Group “${group.Name}”`)),
    changed(diff.Tasks).map((task) => block(task, depth, `Task “${task.Name}”`)),
  ];
}

/** A whole new or deleted block has mostly defaults in it, and so starts folded. @param {BlockDiff} diff @param {number} depth @param {string} [title] */
function block(diff, depth, title) {
  const heading = line(diff, depth, h("strong", title));
  const folded = diff.Type !== "Edited" && ("Tasks" in diff || "Annotations" in diff);
  return folded ? h("details", h("summary", heading), contents(diff, depth + 1)) : [heading, contents(diff, depth + 1)];
}

/** @param {FieldDiff} field */
function values({ Type, Old, New }) {
  /** @param {string} text */
  const shown = (text) => text || '""';
  return [Type !== "Added" && h("del", shown(Old)), Type === "Edited" && " → ", Type !== "Deleted" && h("ins", shown(New))];
}

/** @param {BlockDiff} diff @param {number} depth @param {...import("../../core/dom.js").Child} content */
function line({ Type, Annotations }, depth, ...content) {
  return h("div.line", { class: looks[Type].tone, style: { "--depth": depth } },
    h("span.sign", { title: Type }, looks[Type].sign), h("span.verbatim", content, Annotations?.map((note) => [" ", tag(note)])));
}

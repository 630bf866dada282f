// Makes one file of variables from a submission's files and flags, since the API parses with no more than one.

import { attribute, block, literal, statements } from "./hcl.js";

/** @typedef {{name?: string, text: string}} Entry sets a variable, or is a comment or a blank line */

/**
 * The last value of a name wins, and flags come last. The others stay as comments, because
 * a submission keeps NOMAD_VAR_* among its flags, although a file overrides those.
 * @param {string} source @param {string} files one after the other @param {Record<string, string>} flags
 */
export function mergeInputs(source, files, flags) {
  const takesText = declarations(source);
  /** @type {Entry[]} */
  const entries = [
    ...(files.trim() ? statements(files.trim()).flatMap(entriesOf) : []),
    ...Object.entries(flags)
      .filter(([name]) => takesText.has(name)) // NOMAD_VAR_* of the submitter's shell may have been for other jobs
      .map(([name, value]) => ({ name, text: `${name} = ${takesText.get(name) ? literal(value) : value}` })),
  ];
  const winners = new Map(entries.map((entry) => [entry.name, entry]));
  return entries.map((entry) => (!entry.name || winners.get(entry.name) === entry ? entry.text : entry.text.replace(/^/gm, "# "))).join("\n");
}

/** A file in JSON is one statement. @param {import("./hcl.js").Statement} statement @returns {Entry[]} */
function entriesOf(statement) {
  try {
    const members = Object.entries(JSON.parse(statement.code)).filter(([name]) => name !== "//");
    return members.map(([name, value]) => ({ name, text: `${name} = ${literal(value)}` }));
  } catch {
    return [{ name: attribute(statement)?.[0], text: statement.text }];
  }
}

/** Says for each variable whether a flag gives its value as text, and not as an expression. @param {string} source */
function declarations(source) {
  /** @type {Map<string, boolean>} */
  const takesText = new Map();
  for (const found of statements(source).map(block)) {
    if (found?.type === "variable") takesText.set(found.label, isPrimitive(found.attributes.get("type"), found.attributes.get("default")));
    if (found?.type === "variables") found.attributes.forEach((value, name) => takesText.set(name, isPrimitive(undefined, value)));
  }
  return takesText;
}

/** Follows the rule of internal/jobspec: the type decides, or else the default. @param {string} [type] @param {string} [fallback] */
function isPrimitive(type, fallback) {
  if (type) return ["string", "number", "bool"].includes(type);
  return !/^[(\s]*([[{]|null\b)/.test(fallback ?? "");
}

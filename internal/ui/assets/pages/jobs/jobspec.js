// Between the text in the editor and the job that the API takes.

import { put, withQuery } from "../../core/api.js";
import { mergeInputs } from "./inputs.js";

/** @typedef {{source: string, variables: string}} Draft */
/** @typedef {{text: string, in?: keyof Draft, line?: number}} Problem */

/** @param {string} source */
export const isJSON = (source) => source.trimStart().startsWith("{");

/** @param {Draft} draft @param {string} namespace for a job that names none @returns {Promise<import("./requests.js").Job>} */
export async function parse({ source, variables }, namespace) {
  let job;
  if (isJSON(source)) {
    const parsed = JSON.parse(source);
    job = parsed.Job ?? parsed;
  } else {
    job = await put(withQuery("/v1/jobs/parse", { namespace }), { JobHCL: source, Variables: variables });
  }
  if (!job.ID) throw new Error("The job has no ID.");
  return { ...job, Namespace: job.Namespace || namespace };
}

/** What the servers keep beside the version, for the next edit. @param {Draft} draft */
export function submission({ source, variables }) {
  return isJSON(source) ? { Source: source, Format: "json" } : { Source: source, Format: "hcl2", Variables: variables };
}

/** Makes a stored submission editable. The API takes no -var flags, so they join the variables' text. @param {Record<string, any>} stored @returns {Draft} */
export function draftOf({ Source: source, Variables, VariableFlags }) {
  return { source, variables: mergeInputs(source, Variables ?? "", VariableFlags ?? {}) };
}

/** Finds the lines that an error names. @param {Error} error @returns {Problem[]} */
export function problemsOf(error) {
  if (error instanceof SyntaxError) {
    return [{ text: error.message, in: "source", line: Number(error.message.match(/line (\d+)/)?.[1]) || undefined }];
  }
  const [, report] = error.message.match(/^Failed to parse job: (.*)/s) ?? [];
  return (report?.split("\n") ?? [error.message]).map((whole) => {
    const [, file, line, text] = whole.match(/^(input|variables)\.hcl:(\d+),[\d,-]+: (.*)/) ?? [];
    return file ? { text, in: file === "input" ? "source" : "variables", line: Number(line) } : { text: whole };
  });
}

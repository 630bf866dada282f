// Dispatching a parameterized job.

import { put } from "../../core/api.js";
import { h } from "../../core/dom.js";
import { links } from "../../core/links.js";
import { navigate } from "../../core/router.js";
import { can } from "../../core/session.js";
import { action } from "../../widgets/action.js";
import { field } from "../../widgets/form.js";
import { jobURL } from "./requests.js";

/** @param {string} text */
const base64 = (text) => btoa(Array.from(new TextEncoder().encode(text), (byte) => String.fromCharCode(byte)).join(""));

/** @param {import("./requests.js").Job} job */
export function dispatch(job) {
  const { MetaRequired, MetaOptional, Payload: payloadRule } = job.ParameterizedJob;
  /** @type {string[]} */
  const names = [...(MetaRequired ?? []), ...(MetaOptional ?? [])];

  // The fields are numbered, since a field's name becomes a property of its form.
  const body = [
    names.map((name, i) => {
      const required = Boolean(MetaRequired?.includes(name));
      return field(required ? name : `${name} (optional)`, h("input", { name: `meta${i}`, required, placeholder: job.Meta?.[name], autocomplete: "off" }));
    }),
    payloadRule !== "forbidden"
      && field(payloadRule === "required" ? "Payload" : "Payload (optional)", h("textarea", { name: "payload", rows: 4, required: payloadRule === "required" })),
  ];

  /** @param {Record<string, string>} fields */
  async function run(fields) {
    const Meta = Object.fromEntries(names.map((name, i) => [name, fields[`meta${i}`]]).filter(([, value]) => value));
    const reply = await put(jobURL(job, "/dispatch"), { Meta, Payload: base64(fields.payload ?? "") });
    navigate(links.job(reply.DispatchedJobID, job.Namespace));
  }

  return action({ label: "Dispatch", primary: true, can: can("dispatch-job", job.Namespace), ask: { title: `Dispatch ${job.Name}`, body }, run });
}

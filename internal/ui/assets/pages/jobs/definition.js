// A job's definition, in the editor.

import { get } from "../../core/api.js";
import { h, redraw } from "../../core/dom.js";
import { errorNotice, notice } from "../../widgets/notice.js";
import { editor } from "./editor.js";
import { draftOf } from "./jobspec.js";
import { jobURL } from "./requests.js";

/** @type {import("./job.js").Section} */
export function definitionSection({ page, key }) {
  /** @type {{version: number, view: () => import("../../core/dom.js").Child} | undefined} */
  let opened;
  /** @type {Error | undefined} */
  let failure;

  // The text is read once, so that nobody else's change replaces what is being typed.
  async function open() {
    const job = await get(jobURL(key));
    const stored = await get(jobURL(key, "/submission", { version: job.Version })).catch((error) => {
      if (error.status !== 404) throw error;
    });
    const withoutNulls = (/** @type {string} */ _, /** @type {unknown} */ value) => value ?? undefined;
    const draft = stored?.Source ? draftOf(stored) : { source: JSON.stringify(job, withoutNulls, 2), variables: "" };
    opened = { version: job.Version, view: editor(page, draft, () => key.Namespace) };
  }
  open().catch((error) => (failure = error)).then(redraw);

  return (job) => [
    errorNotice(failure),
    opened && opened.version < job.Version
      && notice("warn", `This is the text of version ${opened.version}, and the job is now at version ${job.Version}. A plan compares with the newer one.`),
    opened ? opened.view() : !failure && h("p.loading", "Loading…"),
  ];
}

// Edit, plan, run. Only what was planned can be run, and only over the version that the plan saw.

import { put } from "../../core/api.js";
import { h, redraw } from "../../core/dom.js";
import { links } from "../../core/links.js";
import { navigate } from "../../core/router.js";
import { can } from "../../core/session.js";
import { action } from "../../widgets/action.js";
import { codeArea, goToLine } from "../../widgets/code.js";
import { card } from "../../widgets/layout.js";
import { empty, errorNotice, notice } from "../../widgets/notice.js";
import { isJSON, parse, problemsOf, submission } from "./jobspec.js";
import { planReport } from "./plan.js";
import { jobURL, registerURL } from "./requests.js";

/** @typedef {import("./jobspec.js").Draft} Draft */

/**
 * Returns the editor's view.
 * @param {import("../../core/router.js").Page} page @param {Draft} original @param {() => string} namespace for a job that names none
 */
export function editor(page, original, namespace) {
  /** Replaced by each edit, so that a plan can tell whether it is for this text. */
  let draft = original;
  /** @type {{draft: Draft, namespace: string, job: import("./requests.js").Job, reply: Record<string, any>} | undefined} */
  let planned;
  /** @type {(Error & {status?: number}) | undefined} */
  let failure;
  page.hasUnsavedText = () => draft.source !== original.source || draft.variables !== original.variables;

  /** Shows a step's failure beside the text, which stays as it is. @param {() => Promise<void>} step */
  const attempt = (step) => async () => {
    failure = undefined;
    await step().catch((error) => {
      failure = error;
      planned = undefined;
    });
    redraw();
    if (!document.activeElement?.matches("textarea")) queueMicrotask(() => document.getElementById("outcome")?.focus());
  };

  const plan = attempt(async () => {
    const asked = { draft, namespace: namespace() };
    const job = await parse(asked.draft, asked.namespace);
    planned = { ...asked, job, reply: await put(jobURL(job, "/plan"), { Job: job, Diff: true }) };
  });

  const run = attempt(async () => {
    if (!planned) return;
    const { job, reply } = planned;
    await put(registerURL(job.Namespace), { Job: job, Submission: submission(planned.draft), EnforceIndex: true, JobModifyIndex: reply.JobModifyIndex });
    navigate(links.job(job.ID, job.Namespace));
  });

  /** @param {keyof Draft} part @param {string} label @param {number} rows */
  function area(part, label, rows) {
    const marked = failure ? problemsOf(failure).filter((problem) => problem.in === part).map((problem) => problem.line) : [];
    return codeArea({ id: part, label, rows, marked, value: draft[part], change: (text) => (draft = { ...draft, [part]: text }) });
  }

  function outcome() {
    if (failure) return card("Plan", failureReport(failure));
    if (planned?.draft !== draft || planned.namespace !== namespace()) {
      return card("Plan", empty(planned ? "The job was edited. Plan it again." : "A plan shows what would change, before anything runs."));
    }
    const aside = action({ label: "Run", primary: true, small: true, can: can("register-job", planned.job.Namespace), run });
    return card({ title: "Plan", aside }, planReport(planned.job, planned.reply));
  }

  return () => h("div.editor",
    h("div.stack",
      card({ title: "Jobspec", aside: action({ label: "Plan", primary: true, small: true, can: can("plan-job", namespace()), run: plan }) },
        area("source", "Jobspec", 18)),
      !isJSON(draft.source) && card({ title: "Variables", aside: h("code.muted", 'name = "value"') }, area("variables", "Variables", 3)),
    ),
    h("div", { id: "outcome", tabindex: -1 }, outcome()),
  );
}

/** @param {Error & {status?: number}} failure */
function failureReport(failure) {
  if (failure.status === 403) return errorNotice(failure);
  if (failure.message.includes("Enforcing job modify index")) {
    return notice("bad", "The job has changed since this plan, so nothing was run. Plan it again to see the difference.");
  }
  return problemsOf(failure).map(({ text, in: part, line }) => notice("bad",
    part && line && [h("button.link", { type: "button", onclick: () => goToLine(part, line) }, `${part === "variables" ? "Variables, line" : "Line"} ${line}`), ": "],
    h("span.verbatim", text),
  ));
}

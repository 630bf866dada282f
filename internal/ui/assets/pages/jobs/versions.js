// A job's versions, each with what it changed.

import { h } from "../../core/dom.js";
import { ago, card } from "../../widgets/layout.js";
import { loaded } from "../../widgets/notice.js";
import { status, tag } from "../../widgets/status.js";
import { revert } from "./actions.js";
import { jobDiff } from "./diff.js";
import { jobURL } from "./requests.js";

/** @type {import("./job.js").Section} */
export function versionsSection({ key, follow }) {
  const history = follow(jobURL(key, "/versions", { diffs: true }));

  return (job) => loaded(history, ({ Versions, Diffs }) => Versions.map((/** @type {import("./requests.js").Job} */ version, /** @type {number} */ i) => {
    const current = version.Version === job.Version;
    const aside = [
      version.VersionTag && tag(version.VersionTag.Name),
      current && tag("current"),
      version.Stop && status("stopped"),
      version.Stable && status("stable"),
      h("span.muted", ago(version.SubmitTime)),
      !current && revert(job, version),
    ];
    return h("div", { key: version.Version }, card({ title: `Version ${version.Version}`, aside }, Diffs?.[i] && jobDiff(Diffs[i])));
  }));
}

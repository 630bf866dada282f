// Which page each path under /ui/ opens. The first match wins.

import { jobPage } from "./pages/jobs/job.js";
import { jobsPage } from "./pages/jobs/list.js";
import { runPage } from "./pages/jobs/run.js";
import { notFoundPage } from "./pages/not-found.js";
import { signInPage } from "./pages/sign-in.js";

/** @type {import("./core/router.js").Route[]} */
export const routes = [
  [/^(jobs)?$/, jobsPage],
  [/^jobs\/run$/, runPage],
  [/^jobs\/(?<address>.+)$/, jobPage],
  [/^settings(\/tokens)?$/, signInPage],

  [/^/, notFoundPage],
];

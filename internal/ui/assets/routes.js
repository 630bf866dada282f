// Which page each path under /ui/ opens. The first match wins.

import { allocationPage } from "./pages/allocations/allocation.js";
import { clientPage } from "./pages/clients/client.js";
import { clientsPage } from "./pages/clients/list.js";
import { evaluationsPage } from "./pages/evaluations.js";
import { jobPage } from "./pages/jobs/job.js";
import { jobsPage } from "./pages/jobs/list.js";
import { runPage } from "./pages/jobs/run.js";
import { notFoundPage } from "./pages/not-found.js";
import { serversPage } from "./pages/servers.js";
import { servicePage, servicesPage } from "./pages/services.js";
import { signInPage } from "./pages/sign-in.js";
import { variableEditorPage } from "./pages/variables/editor.js";
import { variablesPage } from "./pages/variables/list.js";
import { variablePage } from "./pages/variables/variable.js";

/** @type {import("./core/router.js").Route[]} */
export const routes = [
  [/^(jobs)?$/, jobsPage],
  [/^jobs\/run$/, runPage],
  [/^jobs\/(?<address>.+)$/, jobPage],
  // A task may be named logs or fs, so the addresses that start with a task come first.
  [/^allocations\/(?<id>[^/]+)\/(?<task>[^/]+)\/(?<section>logs)$/, allocationPage],
  [/^allocations\/(?<id>[^/]+)\/(?<task>[^/]+)\/(?<section>fs)(\/(?<file>.*))?$/, allocationPage],
  [/^allocations\/(?<id>[^/]+)\/(?<section>logs|fs)(\/(?<file>.*))?$/, allocationPage],
  [/^allocations\/(?<id>[^/]+)(\/[^/]+)?$/, allocationPage],
  [/^(clients|topology)$/, clientsPage],
  [/^clients\/(?<id>[^/]+)(\/monitor)?$/, clientPage],
  [/^servers(\/.*)?$/, serversPage],
  [/^services$/, servicesPage],
  [/^services\/(?<name>.+)@(?<namespace>[^@/]+)$/, servicePage],
  [/^variables(\/path\/(?<prefix>.+))?$/, variablesPage],
  [/^variables\/new$/, variableEditorPage],
  [/^variables\/var\/(?<path>[^@]+)@(?<namespace>[^/]+)\/edit$/, variableEditorPage],
  [/^variables\/var\/(?<path>[^@]+)(@(?<namespace>[^/]+))?$/, variablePage],
  [/^evaluations$/, evaluationsPage],
  [/^settings(\/tokens)?$/, signInPage],

  [/^/, notFoundPage],
];

// Which page each path under /ui/ opens. The first match wins.

import { notFoundPage } from "./pages/not-found.js";
import { signInPage } from "./pages/sign-in.js";

/** @type {import("./core/router.js").Route[]} */
export const routes = [
  [/^settings(\/tokens)?$/, signInPage],

  [/^/, notFoundPage],
];

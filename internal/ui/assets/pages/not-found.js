// For an address that names no page.

import { h } from "../core/dom.js";
import { pageHeader } from "../widgets/layout.js";

/** @type {import("../core/router.js").PageFunction} */
export function notFoundPage(page) {
  page.title = "No such page";
  return () => [
    pageHeader({ title: page.title }),
    h("p", "There is no page at ", h("code", location.pathname), ". ", h("a", { href: "/ui/jobs" }, "Go to the jobs"), "."),
  ];
}

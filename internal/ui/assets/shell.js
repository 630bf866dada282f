// What surrounds every page: the navigation, the banners, the dialog and the toasts.

import { contact } from "./core/api.js";
import { h } from "./core/dom.js";
import { links } from "./core/links.js";
import { drawPage } from "./core/router.js";
import { session } from "./core/session.js";
import { dialog } from "./widgets/dialog.js";
import { toastList } from "./widgets/notice.js";
import { mark } from "./widgets/status.js";

/** Each with the first segments of the paths that belong to it. @type {[string, string[]][]} */
const sections = [
  ["Jobs", ["jobs", "allocations", ""]],
  ["Clients", ["clients", "topology"]],
  ["Servers", ["servers"]],
  ["Services", ["services"]],
  ["Variables", ["variables"]],
  ["Evaluations", ["evaluations"]],
];

export function shell() {
  const { visit, content } = drawPage();
  const here = location.pathname.split("/")[2] ?? "";
  return [
    h("button.skip", { type: "button", onclick: () => document.querySelector("main")?.focus() }, "Skip to content"),
    h("header.top",
      h("a.brand", { href: "/ui/jobs" }, h("img", { src: "/ui/assets/icon.svg", alt: "", width: 22, height: 22 }), "Drover"),
      h("nav", { "aria-label": "Main" }, sections.map(([label, paths]) =>
        h("a", { href: `/ui/${paths[0]}`, "aria-current": paths.includes(here) ? "page" : null }, label))),
      account(),
    ),
    h("div.banners", { role: "alert" }, banner()),
    h("main", { tabindex: -1, class: contact.lostAt ? "stale" : null }, h("div.page", { key: visit }, content)),
    dialog(),
    toastList(),
  ];
}

function account() {
  if (session.state === "unknown" || session.state === "no-acls") return null;
  return h("a.account", { href: links.signIn }, session.state === "signed-in" ? session.token?.Name || "Signed in" : "Sign in");
}

function banner() {
  if (contact.lostAt) {
    const since = new Date(contact.lostAt).toLocaleTimeString();
    return h("div.banner", mark("warn"), h("span", h("strong", "Lost contact with the agent"), ` at ${since}. What you see may be out of date. Trying again…`));
  }
  return session.state === "refused"
    && h("div.banner", mark("warn"), h("span", h("strong", "Your token is no longer valid. "), h("a", { href: links.signIn }, "Sign in again")));
}

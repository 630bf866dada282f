// One variable. A value enters the document only once the user has asked for it.

import { del, segments, withQuery } from "../../core/api.js";
import { h } from "../../core/dom.js";
import { links } from "../../core/links.js";
import { navigate } from "../../core/router.js";
import { can } from "../../core/session.js";
import { action } from "../../widgets/action.js";
import { ago, facts, pageHeader } from "../../widgets/layout.js";
import { loaded, notice } from "../../widgets/notice.js";
import { table } from "../../widgets/table.js";

/** @typedef {{Path: string, Namespace: string, Items: Record<string, string> | null} & Record<string, any>} Variable */

/** @param {string} path @param {string} namespace @param {Record<string, any>} [params] */
export const variableURL = (path, namespace, params = {}) => withQuery(`/v1/var/${segments(path)}`, { namespace, ...params });

/** @param {Variable} variable */
function actions({ Path, Namespace, ModifyIndex }) {
  async function remove() {
    await del(variableURL(Path, Namespace, { cas: ModifyIndex })).catch((error) => {
      throw error.status === 409 ? new Error("The variable has changed since you asked, or is locked. It was not deleted.") : error;
    });
    navigate("/ui/variables");
  }
  return [
    action({ label: "Edit", can: can("variables:write", Namespace, Path), run: async () => navigate(`${links.variable(Path, Namespace)}/edit`) }),
    action({
      label: "Delete", danger: true, can: can("variables:destroy", Namespace, Path), done: `Deleted ${Path}.`, run: remove,
      ask: { title: `Delete ${Path}?`, body: h("p", "Its items are lost, and templates that read them change. This cannot be undone.") },
    }),
  ];
}

/** @type {import("../../core/router.js").PageFunction} */
export function variablePage(page) {
  const { path } = page.params;
  const namespace = page.params.namespace || page.query("namespace") || "default";
  page.title = path;
  const variable = page.live(variableURL(path, namespace));
  /** @type {Set<string>} */
  const shown = new Set();

  /** @param {string} key */
  function toggle(key) {
    const label = shown.has(key) ? "Hide" : "Show";
    return h("button.small", { type: "button", "aria-label": `${label} ${key}`, onclick: () => shown.delete(key) || shown.add(key) }, label);
  }

  /** @param {Variable} v */
  const content = (v) => [
    facts({ Namespace: v.Namespace, Created: ago(v.CreateTime), Changed: ago(v.ModifyTime), Index: v.ModifyIndex, Lock: v.Lock && "held" }),
    h("section.card.items", table({
      label: "Items", empty: "No items.", key: ([key]) => key, rows: Object.entries(v.Items ?? {}),
      columns: [
        { title: "Key", cell: ([key]) => h("span.mono", key) },
        { title: "Value", class: "wide plain", cell: ([key, value]) => (shown.has(key) ? h("span.mono.verbatim", value) : h("span.muted", "hidden")) },
        { title: "", class: "number plain", cell: ([key]) => toggle(key) },
      ],
    })),
  ];

  return () => [
    pageHeader({ title: path, trail: [["Variables", "/ui/variables"]], actions: variable.data && actions(variable.data) }),
    variable.error?.status === 404 ? notice("idle", "There is no such variable in the namespace ", h("strong", namespace), ".") : loaded(variable, content),
  ];
}

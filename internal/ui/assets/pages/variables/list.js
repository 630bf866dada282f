// The Variables page, which never reads a value.

import { withQuery } from "../../core/api.js";
import { h } from "../../core/dom.js";
import { searchFor } from "../../core/filter.js";
import { links } from "../../core/links.js";
import { Cursor } from "../../widgets/cursor.js";
import { namespaceFilter, searchBox } from "../../widgets/form.js";
import { ago, pageHeader } from "../../widgets/layout.js";
import { loaded } from "../../widgets/notice.js";
import { tag } from "../../widgets/status.js";
import { table } from "../../widgets/table.js";

/** @type {import("../../core/router.js").PageFunction} */
export function variablesPage(page) {
  page.title = "Variables";
  const { prefix } = page.params;
  const cursor = new Cursor();
  const variables = page.live(() => withQuery("/v1/vars", {
    namespace: page.query("namespace") || "*", prefix, filter: searchFor(page.query("search"), ["Path"]).join(" and "), ...cursor.params,
  }));
  const namespaces = namespaceFilter(page);

  return () => [
    pageHeader({
      title: prefix || "Variables", trail: prefix ? [["Variables", "/ui/variables"]] : [],
      actions: h("a.button.primary", { href: withQuery("/ui/variables/new", { namespace: page.query("namespace"), path: prefix }) }, "New variable"),
    }),
    h("div.toolbar", { role: "search", oninput: () => cursor.rewind() },
      searchBox("Search paths", page.query("search"), (search) => page.setQuery({ search })), namespaces()),
    loaded(variables, (/** @type {Record<string, any>[]} */ rows) => h("section.card", { "aria-busy": variables.pending },
      table({
        label: "Variables", empty: "No variable here, or none that your token may list.", key: (v) => `${v.Path}@${v.Namespace}`, rows,
        columns: [
          { title: "Path", class: "wide", cell: (v) => h("span.inline", h("a.mono", { href: links.variable(v.Path, v.Namespace) }, v.Path), v.Lock && tag("locked")) },
          { title: "Namespace", cell: (v) => v.Namespace },
          { title: "Changed", class: "number", cell: (v) => ago(v.ModifyTime) },
        ],
      }),
      cursor.pager(variables),
    )),
  ];
}

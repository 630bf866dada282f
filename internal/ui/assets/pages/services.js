// Native services, and the instances of one.

import { path, withQuery } from "../core/api.js";
import { h } from "../core/dom.js";
import { links } from "../core/links.js";
import { namespaceFilter, searchBox } from "../widgets/form.js";
import { idLink, pageHeader } from "../widgets/layout.js";
import { loaded } from "../widgets/notice.js";
import { tag } from "../widgets/status.js";
import { pagedTable } from "../widgets/table.js";

/** @typedef {Record<string, any>} Row */

/** @param {Row} service */
const tags = ({ Tags }) => h("span.inline", (Tags ?? []).map(tag));

/** @type {import("../core/router.js").PageFunction} */
export function servicesPage(page) {
  page.title = "Services";
  const services = page.live(() => withQuery("/v1/services", { namespace: page.query("namespace") || "*" }));
  const namespaces = namespaceFilter(page);
  const table = pagedTable();

  /** @param {Row[]} byNamespace @returns {Row[]} */
  function wanted(byNamespace) {
    const search = page.query("search").trim().toLowerCase();
    return byNamespace
      .flatMap(({ Namespace, Services }) => Services.map((/** @type {Row} */ service) => ({ ...service, Namespace })))
      .filter(({ ServiceName, Tags }) => [ServiceName, ...(Tags ?? [])].join(" ").toLowerCase().includes(search));
  }

  return () => [
    pageHeader({ title: "Services" }),
    h("div.toolbar", { role: "search" }, searchBox("Search by name or tag", page.query("search"), (search) => page.setQuery({ search })), namespaces()),
    loaded(services, (all) => h("section.card", table({
      label: "Services", key: (s) => `${s.ServiceName}@${s.Namespace}`, rows: wanted(all ?? []),
      empty: page.query("search") ? "No service matches." : "No service is registered. Those of Consul are not shown here.",
      columns: [
        { title: "Service", cell: (s) => h("a", { href: links.service(s.ServiceName, s.Namespace) }, s.ServiceName), sortBy: (s) => s.ServiceName },
        { title: "Namespace", cell: (s) => s.Namespace, sortBy: (s) => s.Namespace },
        { title: "Tags", class: "wide", cell: tags },
      ],
    }))),
  ];
}

/** @type {import("../core/router.js").PageFunction} */
export function servicePage(page) {
  const { name, namespace } = page.params;
  page.title = name;
  const instances = page.live(withQuery(path`/v1/service/${name}`, { namespace }));
  const table = pagedTable();

  /** @param {Row} instance */
  const address = ({ Address, Port }) => `${Address.includes(":") ? `[${Address}]` : Address}:${Port}`;

  return () => [
    pageHeader({ title: name, trail: [["Services", "/ui/services"]], badges: tag(namespace) }),
    loaded(instances, (/** @type {Row[] | null} */ rows) => h("section.card", table({
      label: "Instances", empty: "This service has no instances.", key: (i) => i.ID, rows: rows ?? [],
      columns: [
        { title: "Address", cell: (i) => h("span.mono", address(i)), sortBy: address },
        { title: "Job", cell: (i) => h("a", { href: links.job(i.JobID, i.Namespace) }, i.JobID), sortBy: (i) => i.JobID },
        { title: "Allocation", cell: (i) => idLink(i.AllocID, links.allocation(i.AllocID)) },
        { title: "Client", cell: (i) => idLink(i.NodeID, links.client(i.NodeID)), sortBy: (i) => i.NodeID },
        { title: "Datacenter", cell: (i) => i.Datacenter, sortBy: (i) => i.Datacenter },
        { title: "Tags", class: "wide", cell: tags },
      ],
    }))),
  ];
}

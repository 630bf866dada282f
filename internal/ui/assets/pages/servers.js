// The Servers page: who leads, and whether the rest keep up.

import { h } from "../core/dom.js";
import { plural } from "../core/format.js";
import { can } from "../core/session.js";
import { ago, facts, pageHeader } from "../widgets/layout.js";
import { errorNotice, loaded, notice } from "../widgets/notice.js";
import { status, tag } from "../widgets/status.js";
import { compare, table } from "../widgets/table.js";

/** @typedef {Record<string, any>} Member of the gossip pool */
/** @typedef {{Healthy: boolean, FailureTolerance: number, Servers: Record<string, any>[]}} Health */

/** An unhealthy cluster's report comes with the status 429. @param {import("../core/live.js").Source<Health>} source @returns {Health | undefined} */
function reportOf({ data, error }) {
  return error?.status === 429 && error.message.startsWith("{") ? JSON.parse(error.message) : error ? undefined : data;
}

/** @param {Member} member */
function rpcAddress({ Addr, Tags }) {
  const host = Tags.rpc_addr ?? Addr;
  return `${host.includes(":") ? `[${host}]` : host}:${Tags.port}`;
}

/** @type {import("../core/router.js").PageFunction} */
export function serversPage(page) {
  page.title = "Servers";
  const pool = page.live("/v1/agent/members", { every: 2_000 });
  const leader = page.live("/v1/status/leader", { every: 2_000 });
  const health = page.live(() => (can("operator:read").allowed ? "/v1/operator/autopilot/health" : null), { every: 2_000 });

  /** @param {Member[]} members */
  function servers(members) {
    const report = reportOf(health);
    /** @param {Member} member */
    const raft = (member) => report?.Servers.find(({ ID }) => ID === member.Tags.id);
    /** @param {Member} member */
    const role = (member) => (!leader.error && rpcAddress(member) === leader.data ? status("leader") : raft(member)?.Voter === false ? tag("non-voter") : "follower");
    return table({
      label: "Servers", key: (m) => m.Name, rows: members.toSorted((a, b) => compare(a.Name, b.Name)),
      columns: [
        { title: "Server", cell: (m) => h("strong", m.Name) },
        { title: "Role", cell: (m) => m.Status === "alive" && role(m) },
        { title: "Gossip", cell: (m) => status(m.Status) },
        { title: "Health", cell: (m) => raft(m) && status(raft(m)?.Healthy ? "healthy" : "unhealthy") },
        { title: "Address", cell: (m) => h("span.mono", rpcAddress(m)) },
        { title: "Datacenter", class: "minor", cell: (m) => m.Tags.dc },
        { title: "Version", class: "minor", cell: (m) => m.Tags.build },
        { title: "Last index", class: "number minor", cell: (m) => raft(m)?.LastIndex },
        { title: "Unchanged since", class: "number minor", cell: (m) => raft(m) && ago(raft(m)?.StableSince) },
      ],
    });
  }

  return () => {
    const report = reportOf(health);
    const leaderless = leader.data === "" || (leader.error?.status ?? 0) >= 500;
    return [
      pageHeader({ title: "Servers", badges: report && status(report.Healthy ? "healthy" : "unhealthy") }),
      leaderless ? notice("bad", "There is no leader, so nothing can be changed or scheduled. Running tasks go on.") : !report && errorNotice(health.error),
      loaded(pool, ({ ServerRegion, Members }) => [
        facts({ Region: ServerRegion, "Can lose": report && plural(report.FailureTolerance, "server"), Health: !report && can("operator:read").reason }),
        h("section.card", servers(Members)),
      ]),
    ];
  };
}

// The page that runs a new job.

import { select } from "../../widgets/form.js";
import { pageHeader } from "../../widgets/layout.js";
import { editor } from "./editor.js";

const example = `job "hello" {
  group "web" {
    count = 1

    task "server" {
      driver = "docker"

      config {
        image = "nginx:alpine"
      }

      resources {
        cpu    = 100
        memory = 64
      }
    }
  }
}
`;

/** @type {import("../../core/router.js").PageFunction} */
export function runPage(page) {
  page.title = "Run a job";
  const namespaces = page.live("/v1/namespaces", { every: 30_000 });
  /** @returns {string[]} */
  const names = () => namespaces.data?.map((/** @type {{Name: string}} */ { Name }) => Name) ?? [];
  const namespace = () => page.query("namespace").replace("*", "") || (names().includes("default") ? "default" : (names()[0] ?? "default"));
  const view = editor(page, { source: example, variables: "" }, namespace);

  return () => [
    pageHeader({
      title: page.title,
      trail: [["Jobs", "/ui/jobs"]],
      actions: select("Namespace", namespace(), names().map((name) => [name, `Namespace: ${name}`]), (namespace) => page.setQuery({ namespace })),
    }),
    view(),
  ];
}

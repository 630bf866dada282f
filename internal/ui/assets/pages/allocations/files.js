// An allocation's directory, and the start of a file in it.

import { path, request, withQuery } from "../../core/api.js";
import { h, redraw } from "../../core/dom.js";
import { bytes } from "../../core/format.js";
import { links } from "../../core/links.js";
import { ago } from "../../widgets/layout.js";
import { empty, errorNotice, loaded, notice } from "../../widgets/notice.js";
import { compare, pagedTable } from "../../widgets/table.js";

/** @typedef {{Name: string, IsDir: boolean, Size: number, FileMode: string, ModTime: string}} FileInfo */

const shownBytes = 256 * 1024;
const pollMs = 3_000;

/** @type {import("./allocation.js").Section} */
export function filesSection({ page, id }) {
  const parts = [page.params.task, ...(page.params.file ?? "").split("/")].filter(Boolean);
  /** @param {string} verb @param {Record<string, any>} [params] */
  const url = (verb, params) => withQuery(path`/v1/client/fs/${verb}/${id}`, { path: `/${parts.join("/")}`, ...params });
  /** @param {string[]} to */
  const link = (to) => links.file(id, to);
  /** @type {{version: string, text?: string, error?: Error}} */
  const file = { version: "" };

  /** Reads a plain file again when it has changed. @param {FileInfo} info */
  async function read({ FileMode, ModTime, Size }) {
    if (!FileMode.startsWith("-") || file.version === `${ModTime} ${Size}`) return;
    file.version = `${ModTime} ${Size}`;
    try {
      file.text = await (await request(url("readat", { offset: "0", limit: shownBytes }), { signal: page.signal })).text();
      file.error = undefined;
    } catch (/** @type {any} */ error) {
      Object.assign(file, { error, version: "" });
    }
    redraw();
  }

  const stat = page.live(url("stat"), { every: pollMs, onData: read });
  const listing = page.live(() => (stat.data?.IsDir ? url("ls") : null), { every: pollMs });
  const table = pagedTable(100);

  /** @param {FileInfo[]} entries */
  const directory = (entries) => h("section.card", table({
    label: "Files", empty: "This directory is empty.", key: (f) => f.Name,
    rows: entries.toSorted((a, b) => Number(b.IsDir) - Number(a.IsDir) || compare(a.Name, b.Name)),
    columns: [
      { title: "Name", class: "wide", cell: (f) => h("a.mono", { href: link([...parts, f.Name]) }, f.Name, f.IsDir && "/"), sortBy: (f) => f.Name },
      { title: "Mode", class: "minor", cell: (f) => h("span.mono.muted", f.FileMode) },
      { title: "Size", class: "number plain", cell: (f) => !f.IsDir && bytes(f.Size), sortBy: (f) => f.Size },
      { title: "Changed", class: "number plain", cell: (f) => ago(f.ModTime), sortBy: (f) => f.ModTime },
    ],
  }));

  /** @param {FileInfo} info */
  function content({ FileMode, Size }) {
    const { text, error } = file;
    if (!FileMode.startsWith("-") || text?.includes("\0")) return h("section.card", empty(`This is not a text file. It has ${bytes(Size)}.`));
    return [
      errorNotice(error),
      Size > shownBytes && notice("idle", `These are the first ${bytes(shownBytes)} of ${bytes(Size)}. `, h("code", "nomad alloc fs"), " prints all."),
      text !== undefined && h("section.card", text ? h("pre.file", { tabindex: 0 }, text) : empty("This file is empty.")),
    ];
  }

  return () => [
    h("nav.trail.mono", { "aria-label": "Path" }, h("a", { href: link([]) }, "root"),
      parts.map((part, i) => (i < parts.length - 1 ? h("a", { href: link(parts.slice(0, i + 1)) }, part) : part))),
    loaded(stat, (info) => (info.IsDir ? loaded(listing, directory) : content(info))),
  ];
}

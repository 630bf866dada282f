// Makes or changes a variable. A write names the version that it replaces, and a refusal keeps all that was typed.

import { get, put } from "../../core/api.js";
import { h } from "../../core/dom.js";
import { links } from "../../core/links.js";
import { navigate } from "../../core/router.js";
import { can } from "../../core/session.js";
import { action } from "../../widgets/action.js";
import { field } from "../../widgets/form.js";
import { card, pageHeader } from "../../widgets/layout.js";
import { errorNotice, loaded, notice, toast } from "../../widgets/notice.js";
import { variableURL } from "./variable.js";

/** @typedef {{id: number, key: string, value: string}} Item */
/** @typedef {{target: HTMLInputElement}} Input */
/** @typedef {{index: number, locked: boolean}} Rival what is stored now; its index is 0 if nothing is */

let lastItem = 0;
/** @returns {Item} */
const newItem = (key = "", value = "") => ({ id: ++lastItem, key, value });

/** Leaves out the rows that are blank. @param {Item[]} rows */
function itemsOf(rows) {
  const filled = rows.filter(({ key, value }) => key || value);
  const keys = filled.map(({ key }) => key);
  if (keys.includes("")) throw new Error("A value has no key.");
  const twice = keys.find((key, i) => keys.indexOf(key) < i);
  if (twice) throw new Error(`The key ${twice} is there twice.`);
  return Object.fromEntries(filled.map(({ key, value }) => [key, value]));
}

/**
 * Finds out what stopped a write. The refusal is blank for a lock as for a deletion, and only management tokens see locks.
 * @param {import("./variable.js").Variable} refusal @param {number} cas @returns {Promise<Rival>}
 */
async function rivalOf(refusal, cas) {
  if (refusal.ModifyIndex) return { index: refusal.ModifyIndex, locked: Boolean(refusal.Lock) };
  try {
    const { ModifyIndex, Lock } = await get(variableURL(refusal.Path, refusal.Namespace));
    return { index: ModifyIndex, locked: Boolean(Lock) || ModifyIndex === cas };
  } catch (/** @type {any} */ error) {
    if (error.status === 404) return { index: 0, locked: false };
    throw new Error("The variable is locked, or was deleted. Nothing was saved, and your text is kept.");
  }
}

/** @type {import("../../core/router.js").PageFunction} */
export function variableEditorPage(page) {
  const isNew = !page.params.path;
  const draft = {
    path: page.params.path || page.query("path"), namespace: page.params.namespace || page.query("namespace") || "default",
    items: [newItem()], replaces: 0, changed: false,
  };
  /** @type {Error | undefined} */
  let failure;
  /** What stopped the last write. @type {Rival | undefined} */
  let rival;
  page.title = isNew ? "New variable" : `Edit ${draft.path}`;
  page.hasUnsavedText = () => draft.changed;

  // The draft starts from the first answer. Later ones must not replace it, nor move the version that it replaces.
  const stored = page.live(() => (isNew || draft.replaces ? null : variableURL(draft.path, draft.namespace)), {
    onData({ Items, ModifyIndex }) {
      draft.items = Object.entries(Items ?? {}).map(([key, value]) => newItem(key, value));
      draft.replaces = ModifyIndex;
    },
  });

  /** @param {number} cas */
  async function save(cas) {
    failure = rival = undefined;
    const [Path, Namespace] = [draft.path.trim(), draft.namespace.trim()];
    try {
      if (!Path || Path.split("/").some((part) => part === "." || part === "..")) throw new Error("Give a path, such as nomad/jobs/web.");
      await put(variableURL(Path, Namespace, { cas }), { Path, Namespace, Items: itemsOf(draft.items) });
      draft.changed = false;
      toast(`Saved ${Path}.`);
      navigate(links.variable(Path, Namespace));
    } catch (/** @type {any} */ error) {
      if (error.status === 409 && error.message.startsWith("{")) {
        await rivalOf(JSON.parse(error.message), cas).then((found) => (rival = found), (unknown) => (failure = unknown));
      } else {
        failure = error;
      }
    }
  }

  /** @param {Rival} theirs */
  function conflict({ index, locked }) {
    if (locked) return notice("bad", "The variable is locked, and only the lock's holder can change it. Nothing was saved, and your text is kept.");
    const what = isNew ? "A variable with this path exists." : index ? "Somebody else has changed this variable." : "Somebody has deleted this variable.";
    return notice("bad", h("div.stack", h("span", `${what} Nothing was saved, and your text is kept.`), h("div.actions",
      index > 0 && h("a.button", { href: links.variable(draft.path.trim(), draft.namespace.trim()), target: "_blank" }, "See theirs in a new tab"),
      action({
        label: "Overwrite", danger: true, run: () => save(index),
        ask: { title: `Overwrite ${draft.path}?`, body: h("p", "Your items replace all that it holds now.") },
      }),
    )));
  }

  /** @param {Item} item @param {number} i */
  function row(item, i) {
    const remove = () => Object.assign(draft, { items: draft.items.filter((other) => other !== item), changed: true });
    const plain = { autocomplete: "off", spellcheck: "false", autocapitalize: "off" };
    return h("div.item", { key: item.id },
      h("input.mono", { ...plain, "aria-label": `Key ${i + 1}`, placeholder: "Key", value: item.key, oninput: (/** @type {Input} */ e) => (item.key = e.target.value) }),
      h("textarea", {
        ...plain, "aria-label": `Value ${i + 1}`, placeholder: "Value", rows: Math.min(item.value.split("\n").length, 12),
        value: item.value, oninput: (/** @type {Input} */ e) => (item.value = e.target.value),
      }),
      h("button", { type: "button", "aria-label": `Remove item ${i + 1}`, onclick: remove }, "Remove"),
    );
  }

  /** @param {string} label @param {"path" | "namespace"} name */
  function place(label, name) {
    const oninput = (/** @type {Input} */ event) => {
      draft[name] = event.target.value;
      rival = undefined;
    };
    return field(label, h("input.mono", { value: draft[name], autocomplete: "off", spellcheck: "false", oninput }));
  }

  const form = () => h("div.stack", { oninput: () => (draft.changed = true) },
    isNew && h("div.columns", place("Path", "path"), place("Namespace", "namespace")),
    card({ title: "Items", aside: h("button.small", { type: "button", onclick: () => draft.items.push(newItem()) }, "Add an item") },
      h("div.body.stack", draft.items.map(row))),
    errorNotice(failure),
    rival && conflict(rival),
    h("div.actions",
      action({ label: "Save", primary: true, can: can("variables:write", draft.namespace.trim(), draft.path.trim()), run: () => save(draft.replaces) }),
      h("a.button", { href: isNew ? "/ui/variables" : links.variable(draft.path, draft.namespace) }, "Cancel"),
    ),
  );

  return () => [
    pageHeader({ title: page.title, trail: [["Variables", "/ui/variables"]] }),
    isNew || draft.replaces ? form() : loaded(stored, form),
  ];
}

// A button that changes something in the cluster.

import { h, redraw } from "../core/dom.js";
import { refreshPage } from "../core/router.js";
import { ask } from "./dialog.js";
import { toast } from "./notice.js";

/**
 * @typedef {object} Action
 * @property {string} label
 * @property {import("../core/session.js").Verdict} [can] disables the button, with the reason
 * @property {(fields: Record<string, string>) => Promise<unknown>} run
 * @property {{title: string, body?: import("../core/dom.js").Child, confirm?: string}} [ask] opens a dialog first
 * @property {string} [done] is said after a success
 * @property {boolean} [danger]
 * @property {boolean} [primary]
 * @property {boolean} [small]
 */

/** The buttons whose action is under way, so that a double click acts once. @type {WeakSet<EventTarget>} */
const busy = new WeakSet();

/** A button that is refused can still be focused and pressed, so that keyboards and phones get the reason too. @param {Action} spec */
export function action(spec) {
  const { label, can, danger, primary, small } = spec;
  const refused = can?.allowed === false;

  /** @param {Record<string, string>} fields */
  async function run(fields) {
    await spec.run(fields);
    if (spec.done) toast(spec.done);
    refreshPage();
  }

  /** @param {{currentTarget: EventTarget}} event */
  async function onclick({ currentTarget: button }) {
    if (refused) return toast(can.reason, "warn");
    if (spec.ask) return ask({ confirm: label, ...spec.ask, danger, run });
    if (busy.has(button)) return;
    busy.add(button);
    await run({}).catch((error) => toast(`${label} failed: ${error.message}`, "bad"));
    busy.delete(button);
    redraw();
  }

  const classes = [danger && "danger", primary && "primary", small && "small"].filter(Boolean).join(" ");
  return h("button", { type: "button", class: classes, "aria-disabled": refused, title: refused ? can.reason : null, onclick }, label);
}

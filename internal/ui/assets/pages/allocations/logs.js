// A task's output, followed while the tab is visible.

import { path, request, withQuery } from "../../core/api.js";
import { pause, whileVisible } from "../../core/connections.js";
import { h, redraw } from "../../core/dom.js";
import { links } from "../../core/links.js";
import { navigate } from "../../core/router.js";
import { isLive, tasksOf } from "../../widgets/allocations.js";
import { select } from "../../widgets/form.js";
import { empty, errorNotice } from "../../widgets/notice.js";

const tailBytes = 50_000;
const keptCharacters = 200_000;
const drawMs = 100; // between reads, so that a task that floods its log cannot keep the browser busy
const retryMs = 2_000;

/** Colours and the like, which only a terminal understands. */
const escapes = /\x1b\[[0-9;?]*[A-Za-z]/g;

class Tail {
  text = "";
  /** @type {Error | undefined} */
  error;

  /** @param {string} url @param {() => boolean} mayGrow @param {AbortSignal} until */
  constructor(url, mayGrow, until) {
    whileVisible(until, async (signal) => {
      for (let again = true; again && !signal.aborted; await pause(retryMs, signal)) {
        const grows = mayGrow();
        await this.#read(withQuery(url, { follow: grows }), signal).catch((error) => signal.aborted || (this.error = error));
        again = grows || Boolean(this.error);
        redraw();
      }
    });
  }

  /** Each request begins with the end of the log, and so replaces the text. @param {string} url @param {AbortSignal} signal */
  async #read(url, signal) {
    const response = await request(url, { signal });
    const reader = /** @type {ReadableStream} */ (response.body).pipeThrough(new TextDecoderStream()).getReader();
    this.error = undefined;
    for (let text = "", piece; !(piece = await reader.read()).done; await pause(drawMs, signal)) {
      this.text = text = (text + piece.value).slice(-keptCharacters);
      redraw();
    }
  }
}

/** @type {import("./allocation.js").Section} */
export function logsSection({ page, id, alloc }) {
  const type = page.query("type") === "stderr" ? "stderr" : "stdout";
  /** @type {Tail | undefined} */
  let tail;

  return (a) => {
    const tasks = tasksOf(a);
    const task = page.params.task || tasks[0];
    const url = withQuery(path`/v1/client/fs/logs/${id}`, { task, type, origin: "end", offset: tailBytes, plain: true });
    const started = Boolean(a.TaskStates?.[task]?.StartedAt);
    if (started) tail ??= new Tail(url, () => isLive(alloc.data ?? a), page.signal);
    /** @param {string} task @param {string} type */
    const show = (task, type) => navigate(withQuery(links.logs(id, task), { type }), { replace: true });
    return [
      h("div.toolbar",
        select("Task", task, tasks.map((name) => [name, name]), (other) => show(other, type)),
        select("Stream", type, [["stdout", "Standard output"], ["stderr", "Standard error"]], (other) => show(task, other)),
      ),
      errorNotice(tail?.error),
      h("section.card", tail?.text
        ? h("div.log", { tabindex: 0, role: "log", "aria-live": "off", "aria-label": `${type} of ${task}` }, h("pre", tail.text.replace(escapes, "")))
        : !tail?.error && empty(started ? "Nothing has been written yet." : "The task has not started.")),
    ];
  };
}

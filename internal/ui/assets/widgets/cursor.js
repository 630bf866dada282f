// A place in a list that the server pages.

import { pager } from "./table.js";

export const pageSize = 50;

export class Cursor {
  /** The token of each page after the first, up to the present one. @type {string[]} */
  #tokens = [];

  /** The parameters that ask for the present page. */
  get params() {
    return { per_page: pageSize, next_token: this.#tokens.at(-1) };
  }

  rewind() {
    this.#tokens = [];
  }

  /** @param {import("../core/live.js").Source} source */
  pager(source) {
    const next = () => source.pending || this.#tokens.push(source.nextToken);
    return pager(`Page ${this.#tokens.length + 1}`, this.#tokens.length > 0 && (() => this.#tokens.pop()), source.nextToken !== "" && next);
  }
}

// Opens the page that the address names, and ends the one before.

import { redraw } from "./dom.js";
import { unescaped } from "./links.js";
import { Source } from "./live.js";

/** @typedef {(page: Page) => () => import("./dom.js").Child} PageFunction sets a page up, and returns its view */
/** @typedef {[RegExp, PageFunction]} Route matches the path after /ui/; its named groups are the page's params */

/** One visit to a page. */
export class Page {
  /** Goes into the window's title. */
  title = "";
  /** @type {(() => boolean) | undefined} says whether leaving would lose typed text */
  hasUnsavedText;
  /** @type {Source[]} */
  sources = [];

  /** @param {Record<string, string>} rawParams @param {AbortSignal} signal ends when the page is left */
  constructor(rawParams, signal) {
    this.rawParams = rawParams;
    this.params = Object.fromEntries(Object.entries(rawParams).map(([name, value]) => [name, unescaped(value ?? "")]));
    this.signal = signal;
  }

  /**
   * Keeps the answer to a GET current while the page is open. A function is asked for the URL before each draw.
   * @param {string | (() => string | null)} url @param {import("./live.js").SourceOptions} [options]
   */
  live(url, options = {}) {
    const source = new Source(url, options, this.signal);
    this.sources.push(source);
    return source;
  }

  /** @param {string} name */
  query(name) {
    return new URLSearchParams(location.search).get(name) ?? "";
  }

  /** Changes the address without opening the page anew. @param {Record<string, string>} params "" removes one */
  setQuery(params) {
    const url = new URL(location.href);
    for (const [name, value] of Object.entries(params)) {
      if (value) url.searchParams.set(name, value);
      else url.searchParams.delete(name);
    }
    history.replaceState(null, "", url);
    if (current) current.address = url.href;
    redraw();
  }
}

/** @type {Route[]} */
let routes = [];
/** @type {{page: Page, view: ReturnType<PageFunction>, leaving: AbortController, visit: number, address: string} | undefined} */
let current;

/** @param {Route[]} table must end in a route that matches anything */
export function startRouter(table) {
  routes = table;
  addEventListener("click", followLink);
  addEventListener("popstate", () => (mayLeave() ? reopen() : history.pushState(null, "", current?.address)));
  addEventListener("beforeunload", (event) => current?.page.hasUnsavedText?.() && event.preventDefault());
  reopen();
}

/** @param {string} url @param {{replace?: boolean}} options */
export function navigate(url, { replace = false } = {}) {
  history[replace ? "replaceState" : "pushState"](null, "", url);
  reopen();
  scrollTo(0, 0);
  document.querySelector("main")?.focus({ preventScroll: true });
}

/** Opens the page of the present address afresh. */
function reopen() {
  current?.leaving.abort();
  const path = location.pathname.replace(/^\/ui\/?|\/$/g, "");
  const [pattern, open] = /** @type {Route} */ (routes.find(([pattern]) => pattern.test(path)));
  const leaving = new AbortController();
  const page = new Page(path.match(pattern)?.groups ?? {}, leaving.signal);
  current = { page, view: open(page), leaving, visit: (current?.visit ?? 0) + 1, address: location.href };
  redraw();
}

/** Drops what the page holds, unless that would lose typed text. */
export function renewPage() {
  if (current?.page.hasUnsavedText?.()) refreshPage();
  else reopen();
}

/** Asks for all the page's data again. */
export function refreshPage() {
  current?.page.sources.forEach((source) => source.refresh());
}

/** Returns the page's content, and a number that differs for each visit. */
export function drawPage() {
  if (!current) return { visit: 0, content: null };
  current.page.sources.forEach((source) => source.sync());
  const content = current.view();
  document.title = [current.page.title, "Drover"].filter(Boolean).join(" · ");
  return { visit: current.visit, content };
}

function mayLeave() {
  return !current?.page.hasUnsavedText?.() || confirm("Leave this page, and lose what you typed?");
}

/** @param {MouseEvent} event */
function followLink(event) {
  const link = /** @type {Element} */ (event.target).closest("a");
  const href = link?.getAttribute("href");
  const elsewhere = event.metaKey || event.ctrlKey || event.shiftKey || event.altKey || link?.getAttribute("target");
  if (!href?.startsWith("/ui/") || elsewhere || event.defaultPrevented) return;
  event.preventDefault();
  if (mayLeave()) navigate(href);
}

// A plot of one value over the last minutes, against its limit.

import { h } from "../core/dom.js";
import { duration } from "../core/format.js";

const [width, height] = [300, 60];
const leastMs = 20_000;

/** @param {{label: string, points: {at: number, value: number}[], limit: number, show: (value: number) => string}} spec */
export function plot({ label, points, limit, show }) {
  const last = points.at(-1);
  const peak = Math.max(0, ...points.map(({ value }) => value));
  const span = Math.max(leastMs, last ? last.at - points[0].at : 0);
  /** @param {number} at */
  const x = (at) => width * (1 - ((last?.at ?? 0) - at) / span);
  /** @param {number} value */
  const y = (value) => height * (1 - value / (1.1 * Math.max(limit, peak, 1)));
  const line = points.map(({ at, value }) => `${x(at)},${y(value)}`).join(" ");
  const now = last ? `${show(last.value)} of ${show(limit)}` : "measuring…";

  return h("figure.plot", { "aria-label": label },
    h("figcaption.amounts", h("span", label), h("strong", now)),
    h("svg", { viewBox: `0 0 ${width} ${height}`, preserveAspectRatio: "none", "aria-hidden": true },
      h("line.limit", { x1: 0, x2: width, y1: y(limit), y2: y(limit) }),
      last && [h("polygon", { points: `${x(points[0].at)},${height} ${line} ${width},${height}` }), h("polyline", { points: line })],
    ),
    h("div.amounts.muted", h("span", `${duration(span)} ago`), h("span", `peak ${show(peak)}`)),
  );
}

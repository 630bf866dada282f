// Numbers, times and names as people read them.

/** @param {string} id */
export const shortID = (id) => id.slice(0, 8);

/** @param {number} n @param {string} noun @param {string} [many] */
export const plural = (n, noun, many = `${noun}s`) => `${n.toLocaleString("en")} ${n === 1 ? noun : many}`;

/** @param {number} value @param {number} step @param {string[]} units */
function scaled(value, step, units) {
  let unit = 0;
  for (; Math.abs(value) >= step && unit < units.length - 1; unit++) value /= step;
  return `${Number(value.toFixed(value < 100 && unit > 0 ? 1 : 0))} ${units[unit]}`;
}

/** @param {number} n */
export const bytes = (n) => scaled(n, 1024, ["B", "KiB", "MiB", "GiB", "TiB", "PiB"]);
/** @param {number} n */
export const mebibytes = (n) => bytes(n * 2 ** 20);
/** @param {number} n */
export const megahertz = (n) => scaled(n, 1000, ["MHz", "GHz", "THz"]);

/** Gives the largest unit that fits. @param {number} ms */
export function duration(ms) {
  const units = Object.entries({ d: 86_400_000, h: 3_600_000, m: 60_000 });
  const [unit, size] = units.find(([, size]) => ms >= size) ?? ["s", 1000];
  return `${Math.floor(ms / size)}${unit}`;
}

/** Reads the API's times: nanoseconds, or RFC 3339. @param {number | string | Date | null | undefined} time @returns {Date | null} null if unset */
export function toDate(time) {
  const date = new Date(typeof time === "number" ? time / 1e6 : (time ?? 0));
  return date.getTime() > 0 ? date : null;
}

/** @param {Date} date */
export function relative(date) {
  const ms = Date.now() - date.getTime();
  if (Math.abs(ms) < 2000) return "just now";
  return ms > 0 ? `${duration(ms)} ago` : `in ${duration(-ms)}`;
}

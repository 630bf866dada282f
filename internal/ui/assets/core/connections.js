// A browser opens six HTTP/1.1 connections to a host, for all its tabs together, and a blocking query holds one.
// So only the window that has the focus may block, and only on a few. Other windows poll, and hidden tabs rest.

const maxHeld = 3;
let held = 0;

/** Emits "change" when the tab is hidden or shown, or loses or gains the focus. */
export const attention = new EventTarget();
const announce = () => attention.dispatchEvent(new Event("change"));
document.addEventListener("visibilitychange", announce);
addEventListener("blur", announce);
addEventListener("focus", announce);

/** Takes a connection to block on, if one is spare. @returns {(() => void) | null} what gives it back */
export function holdConnection() {
  if (held >= maxHeld || !document.hasFocus()) return null;
  held++;
  return () => void held--;
}

/** Waits for a time, or until the signal. @param {number} ms @param {AbortSignal} signal @returns {Promise<void>} */
export function pause(ms, signal) {
  return new Promise((resolve) => {
    const end = () => {
      clearTimeout(timer);
      signal.removeEventListener("abort", end);
      resolve();
    };
    const timer = setTimeout(end, signal.aborted ? 0 : ms);
    signal.addEventListener("abort", end);
  });
}

/**
 * Runs a stream each time that the tab becomes visible, with a signal that ends when it is hidden again.
 * @param {AbortSignal} until @param {(signal: AbortSignal) => void} run
 */
export function whileVisible(until, run) {
  let running = new AbortController();
  const update = () => {
    running.abort();
    running = new AbortController();
    if (!document.hidden && !until.aborted) run(AbortSignal.any([until, running.signal]));
  };
  document.addEventListener("visibilitychange", update, { signal: until });
  update();
}

// Keeps a page up to date.

import { fill, h } from "./dom.js";
import { failure, note } from "./parts.js";

const LONGEST_PAUSE_MS = 30e3;

/**
 * Run `work(stop)` now and every so often, while the tab is in view, until `signal` aborts.
 * Return a box that shows failures. Its `restart()` aborts `stop` and runs the work again at once.
 */
export function poll(signal, seconds, work) {
  const box = h(".trouble");
  let current;

  async function repeat(stop) {
    for (let first = true; !stop.aborted; first = false) {
      const started = performance.now();
      try {
        if (first || !document.hidden) await work(stop);
        fill(box);
      } catch (error) {
        if (!stop.aborted && !box.firstChild)
          fill(box, failure(error), note("What is shown may be out of date. Trying again…"));
      }
      // A slow answer means a busy service or a large fleet, which is then asked less often.
      const pause = Math.max(1e3 * seconds, box.firstChild ? 0 : 10 * (performance.now() - started));
      await new Promise((resume) => setTimeout(resume, Math.min(pause, LONGEST_PAUSE_MS)));
    }
  }

  box.restart = () => {
    current?.abort();
    current = new AbortController();
    repeat(AbortSignal.any([signal, current.signal]));
  };
  // Later, so that the page can finish building itself.
  queueMicrotask(() => current ?? box.restart());
  return box;
}

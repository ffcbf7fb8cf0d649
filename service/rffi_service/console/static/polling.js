// Keeps a page up to date, and says when it is not.

import { fill, h } from "./dom.js";
import { clock } from "./format.js";
import { failure, note } from "./parts.js";

const LONGEST_PAUSE_MS = 30e3;
const GRACE_MS = 3e3; // by which an answer may be late, before the page stops calling itself live

/**
 * Run `work(stop)` now and every so often, while the tab is in view, until `signal` aborts.
 * Return a box that shows failures. Its `restart()` aborts `stop` and runs the work again at once, `pause()` aborts it
 * for good, and `status` is an element that says "Live" only while answers keep coming.
 */
export function poll(signal, seconds, work) {
  const box = h(".trouble");
  let current, overdue, answered, paused;

  box.status = h("span.status", { role: "status" });
  function say(tone, text, dated) {
    clearTimeout(overdue);
    const words = dated && answered ? `${text} since ${clock(answered)}` : text;
    if (box.status.textContent !== words) fill(box.status, h(`span.dot.${tone}`, words));
  }

  async function attempt(stop) {
    try {
      await work(stop);
      stop.throwIfAborted();
      answered = Date.now();
      fill(box);
      say("good", "Live");
      overdue = setTimeout(() => say("unsure", "No answer", true), 1e3 * seconds + GRACE_MS);
    } catch (error) {
      if (stop.aborted) return;
      say("bad", "Not live", true);
      const alert = failure(error);
      if (box.firstChild?.firstChild.textContent !== alert.firstChild.textContent)
        fill(box, alert, note("What is shown may be out of date. Trying again…"));
    }
  }

  async function repeat(stop) {
    for (let first = true; !stop.aborted; first = false) {
      const started = performance.now();
      if (first || !document.hidden) await attempt(stop);
      // A slow answer means a busy service or a large fleet, which is then asked less often. The first is always slow.
      const pause = Math.max(1e3 * seconds, first || box.firstChild ? 0 : 10 * (performance.now() - started));
      if (!stop.aborted && !box.firstChild && !document.hidden && pause > 1e3 * seconds + GRACE_MS)
        say("unsure", `Slow: as of ${clock(answered)}`);
      await new Promise((resume) => setTimeout(resume, Math.min(pause, LONGEST_PAUSE_MS)));
    }
  }

  box.restart = () => {
    current?.abort();
    [current, paused] = [new AbortController(), false];
    if (!box.firstChild) say("plain", "Updating…");
    repeat(AbortSignal.any([signal, current.signal]));
  };
  box.pause = () => {
    current?.abort();
    paused = true;
    say("plain", "Paused");
  };
  document.addEventListener("visibilitychange", () => document.hidden || paused || box.restart(), { signal });
  // Later, so that the page can finish building itself.
  queueMicrotask(() => current ?? box.restart());
  return box;
}

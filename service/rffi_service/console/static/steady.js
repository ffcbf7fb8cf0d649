// A live list that does not move from under the pointer.

import { fill, h } from "./dom.js";

/**
 * Return a box. `show(keys, ...content)` draws at once, as after a click. `offer` takes the same, for news from the
 * service: it waits while a button is held down, and while the pointer is over the list if `keys` have moved.
 */
export function steadyList(...first) {
  const content = h("div", first);
  const notice = h(
    "button.held",
    { hidden: true, onclick: () => draw() },
    "Held still under the pointer. Show new rows",
  );
  const box = h(".steady", h(".holder", notice), content);
  let shown, waiting, pointing, pressing;

  function draw() {
    const next = h("div", waiting.children);
    // What has not changed is left alone, so that text in it can be selected.
    if (!next.isEqualNode(content)) fill(content, [...next.childNodes]);
    [shown, waiting, notice.hidden] = [waiting.keys, null, true];
  }

  function settle() {
    if (!waiting || pressing) return;
    if (pointing && shown && waiting.keys !== shown) notice.hidden = false;
    else draw();
  }

  // The click comes after the button is released, and must find the row that was pressed.
  function release() {
    setTimeout(() => {
      pressing = false;
      settle();
    }, 100);
  }

  box.addEventListener("pointerenter", () => (pointing = true));
  box.addEventListener("pointerleave", () => {
    pointing = false;
    release();
  });
  box.addEventListener("pointerdown", () => (pressing = true));
  box.addEventListener("pointerup", release);

  box.offer = (keys, ...children) => {
    waiting = { keys: keys.join(" "), children };
    settle();
  };
  box.show = (keys, ...children) => {
    waiting = { keys: keys.join(" "), children };
    draw();
  };
  return box;
}

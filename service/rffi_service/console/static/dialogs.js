// Modal dialogs. The browser keeps focus inside them, closes them on Escape and gives focus back.

import { fill, h } from "./dom.js";
import { button, failure, loading } from "./parts.js";

export function showDialog(title, body, closeText = "Close", ...actions) {
  const close = button(closeText, () => dialog.close());
  const dialog = h(
    "dialog",
    { "aria-label": title, onclose: () => dialog.remove() },
    h("h2", title),
    body,
    h(".actions", close, actions),
  );
  document.querySelector("main").append(dialog);
  dialog.showModal();
  (dialog.querySelector("input") ?? close).focus({ preventScroll: true });
  return dialog;
}

/** Ask before doing `act`. A failure keeps the dialog open. Once sent, it cannot be called back, so nothing offers to. */
export function ask(title, body, verb, act, kind = "danger") {
  const trouble = h("div");
  // The second half of a double click, on the button that opened this, confirms nothing.
  const confirm = button(verb, (event) => event.detail < 2 && go(), kind);
  const dialog = showDialog(title, [body, trouble], "Cancel", confirm);
  const keepOpen = (event) => event.key === "Escape" && event.preventDefault();

  function lock(locked) {
    for (const one of dialog.querySelectorAll("button")) one.disabled = locked;
    (locked ? addEventListener : removeEventListener)("keydown", keepOpen);
  }

  async function go() {
    lock(true);
    fill(trouble, loading("Waiting for the service…"));
    try {
      await act();
      dialog.close();
    } catch (error) {
      fill(trouble, failure(error));
    }
    lock(false);
    if (dialog.open) confirm.focus();
  }
}

/** A box to tick, with `checked`, that stays hidden until a conflict has refused the action. `guard(act)` shows it. */
export function override(text) {
  const tick = h("input", { type: "checkbox" });
  const box = h("label.tick", { hidden: true }, tick, text);
  box.guard = (act) =>
    act(tick.checked).catch((error) => {
      if (error.kind) box.hidden = false;
      throw error;
    });
  return box;
}

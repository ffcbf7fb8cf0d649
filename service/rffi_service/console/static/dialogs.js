// Modal dialogs. The browser keeps focus inside them, closes them on Escape and gives focus back.

import { fill, h } from "./dom.js";
import { button, failure } from "./parts.js";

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

/** Ask before doing `act`. Focus starts on Cancel, and a failure keeps the dialog open. */
export function ask(title, body, verb, act, kind = "danger") {
  const trouble = h("div");
  const confirm = button(verb, go, kind);
  const dialog = showDialog(title, [body, trouble], "Cancel", confirm);

  async function go() {
    confirm.disabled = true;
    try {
      await act();
      dialog.close();
    } catch (error) {
      fill(trouble, failure(error));
      confirm.disabled = false;
      confirm.focus();
    }
  }
}

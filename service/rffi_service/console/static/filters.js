// A row of filters that is kept in the address, so that a view can be bookmarked and Back returns to it.

import { queryOf } from "./api.js";
import { h } from "./dom.js";

/** Return the form, with `values()`. `changed` is called once typing has paused and the fields are valid. */
export function filters(fields, changed) {
  let timer;
  const form = h("form.filters", { role: "search", onsubmit: (event) => event.preventDefault(), oninput }, fields);
  form.values = () => Object.fromEntries([...new FormData(form)].map(([name, value]) => [name, value.trim()]));

  function oninput(event) {
    clearTimeout(timer);
    timer = setTimeout(apply, event.target.matches("select") ? 0 : 150);
  }

  function apply() {
    if (!form.isConnected || !form.reportValidity()) return;
    history.replaceState(null, "", (location.hash.split("?")[0] || "#/") + queryOf(form.values()));
    changed();
  }

  return form;
}

/** The attributes of a field that takes a device's id. */
export const DEVICE_ID = {
  pattern: String.raw`\s*\.*[A-Za-z0-9_:\-][A-Za-z0-9._:\-]*\s*`,
  maxlength: 128,
  title: "Letters, digits and . _ : -",
  autocomplete: "off",
  spellcheck: "false",
};

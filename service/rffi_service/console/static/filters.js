// A row of filters that is kept in the address, so that a view can be bookmarked and Back returns to it.

import { queryOf } from "./api.js";
import { h } from "./dom.js";
import { empty, field } from "./parts.js";
import { withCode } from "./problems.js";

/** Change these parts of the address's query, and keep the rest. */
export function remember(values) {
  const [path, query] = location.hash.split(/\?(.*)/);
  const kept = Object.fromEntries(new URLSearchParams(query));
  history.replaceState(null, "", (path || "#/") + queryOf({ ...kept, ...values }));
}

/** Return the form, with `values()`. `changed` is called once typing has paused. */
export function filters(fields, changed) {
  let timer;
  const form = h("form.filters", { role: "search", onsubmit: (event) => event.preventDefault(), oninput }, fields);
  const read = ({ type, checked, value }) => (type === "checkbox" && !checked ? "" : value.trim());
  form.values = () => Object.fromEntries([...form.elements].map((control) => [control.name, read(control)]));

  function oninput(event) {
    clearTimeout(timer);
    timer = setTimeout(apply, event.target.type === "search" ? 150 : 0);
  }

  function apply() {
    if (!form.isConnected) return;
    remember(form.values());
    changed();
  }

  return form;
}

/** What to show for a filter that the service refused, such as half an address. Any other failure is thrown on. */
export function refusedFilter(error) {
  if (error.status !== 422) throw error;
  return empty("Nothing can match these filters", withCode(error.message));
}

/** The attributes of a field that takes a device's id. */
export const DEVICE_ID = {
  pattern: String.raw`\s*\.*[A-Za-z0-9_:\-][A-Za-z0-9._:\-]*\s*`,
  maxlength: 128,
  title: "Letters, digits and . _ : -",
  autocomplete: "off",
  spellcheck: "false",
};

export const isDeviceId = (text) => text.length <= 128 && new RegExp(`^${DEVICE_ID.pattern}$`).test(text);

const search = (name, query, placeholder) =>
  h("input", { type: "search", name, value: query[name], placeholder, autocomplete: "off", spellcheck: "false" });

export const deviceFilter = (query) => field("Device", search("device_id", query, "Its whole id"));
export const addressFilter = (query) => field("Address", search("address", query, "MAC or DevAddr"));

/** entries: { code: { name } } */
export const namesOf = (entries) => Object.fromEntries(Object.entries(entries).map(([code, { name }]) => [code, name]));

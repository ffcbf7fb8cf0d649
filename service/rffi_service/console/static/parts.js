// The pieces that pages are made of.

import { fill, h } from "./dom.js";
import { ago, moment } from "./format.js";
import { withCode } from "./problems.js";

export const heading = (title, about, ...actions) =>
  h(".heading", h("div", h("h1", title), about && h("p.quiet", about)), h(".actions", actions));

export const card = (title, ...children) => h("section.card", title && h("h2", title), children);
export const empty = (title, ...advice) => h(".empty", h("strong", title), h("p", advice));
export const loading = (text = "Loading…") => h("p.empty.loading", { role: "status" }, text);
export const note = (...text) => h("p.note", text);
export const badge = ({ name, tone }) => h(`span.badge.${tone}`, name);
export const button = (text, onclick, kind = "plain") => h(`button.${kind}`, { type: "button", onclick }, text);
export const field = (label, control) => h("label.field", h("span", label), control);
export const since = (time) => (time ? h("time", { title: moment(time) }, ago(time)) : h("span.quiet", "never"));

export const incidentAddress = (id) => `#/incidents${id && `/${id}`}`;
export const deviceAddress = (id) => `#/fleet/${encodeURIComponent(id)}`;
export const deviceLink = (id) => h("a.device", { href: deviceAddress(id), "data-key": `device ${id}` }, id);

export const failure = (error) =>
  h(
    "p.alert.bad",
    { role: "alert" },
    h("span", error.status ? withCode(error.message) : error.message),
    error.status >= 500 && error.request_id && h("small", ` Request ${error.request_id}`),
  );

export const tile = (label, value, tone = "plain", detail = "") =>
  h(`.tile.${tone}`, h("span", label), h("strong", value), detail && h("small", detail));

/** choices: { value: text } */
export const select = (name, choices, chosen = "") =>
  h(
    "select",
    { name },
    Object.entries(choices).map(([value, text]) => h("option", { value, selected: value === chosen }, text)),
  );

/** pairs: { name: value }; one with no value is left out. */
export const facts = (pairs) =>
  h(
    "dl",
    Object.entries(pairs).map(([name, value]) => value && [h("dt", name), h("dd", value)]),
  );

/** columns: [{ title, cell(item), kind }], where `kind` is a class such as "number". */
export const table = (label, columns, items) =>
  h(
    ".scroll",
    h(
      "table",
      { "aria-label": label },
      h(
        "thead",
        h(
          "tr",
          columns.map(({ title, kind = "text", sort }) => h(`th.${kind}`, { "aria-sort": sort }, title)),
        ),
      ),
      h(
        "tbody",
        items.map((item) => row(columns, item)),
      ),
    ),
  );

/** On a phone the row is folded, and its numbers carry their own titles. */
const row = (columns, item) =>
  h(
    "tr",
    columns.map(({ cell, kind = "text", title }) =>
      h(`td.${kind}`, { "data-title": title.textContent ?? title }, cell(item)),
    ),
  );

/** A box that shows "Loading…", and then what `load` returns or why it failed. */
export function later(load, text) {
  const box = h("div", loading(text));
  load().then(
    (content) => fill(box, content),
    (error) => fill(box, failure(error)),
  );
  return box;
}

// The label editor. It sends only what was edited, so labels that were set elsewhere meanwhile are kept.

import { ask } from "../dialogs.js";
import { h } from "../dom.js";
import { button } from "../parts.js";

const input = (label, value, maxlength) => h("input", { "aria-label": label, placeholder: label, value, maxlength });
const typed = (row) => [...row.children].map(({ value }) => value);

/** Return { name: value }, with null for a label to remove. */
function changesOf(rows) {
  const [changes, names] = [new Map(), new Set()];
  for (const row of rows) {
    const [name, value] = typed(row);
    const edited = [name, value].some((text, at) => text !== row.shown[at]);
    const kept = edited ? name.trim() : row.stored;
    if (edited && value && !kept) throw new Error(`The value “${value}” has no name. Name it, or clear it.`);
    if (names.has(kept)) throw new Error(`The name “${kept}” is used twice. Rename one, or clear it.`);
    if (kept) names.add(kept);
    if (edited && row.stored && !changes.has(row.stored)) changes.set(row.stored, null);
    if (edited && kept) changes.set(kept, value);
  }
  return Object.fromEntries(changes);
}

export function editLabels({ device_id, labels }, change) {
  function pair([name, value]) {
    const row = h(".pair", input("Name", name, 128), input("Value", value, 1024));
    // A field drops line breaks, so what it shows may differ from what is stored.
    return Object.assign(row, { stored: name, shown: typed(row) });
  }
  const pairs = h("div", [...Object.entries(labels), ["", ""]].map(pair));
  const add = button("Add a label", () => pairs.appendChild(pair(["", ""])).firstChild.focus());
  const body = [pairs, h("p.spread", add, h("small", "To remove a label, clear its name and its value."))];
  ask(`Labels of ${device_id}`, body, "Save", () => change({ label_changes: changesOf(pairs.children) }), "primary");
}

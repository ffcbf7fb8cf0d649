// The form for what a capture file does not say about itself.

import { Problem } from "../api.js";
import { h } from "../dom.js";
import { settingValue } from "../format.js";
import { field, select } from "../parts.js";
import { protocols } from "../protocols.js";
import { readQuantity } from "../quantities.js";

const WIDE_TYPES = ["cf32", "ci16", "cf64", "ci32", "cu16", "cu32"];
const DATATYPES = [...WIDE_TYPES.map((type) => `${type}_le`), "ci8", "cu8", ...WIDE_TYPES.map((type) => `${type}_be`)];

/** An example of each number, and its least value: under that, a unit was left out or a comma misread. */
const NUMBERS = {
  sample_rate: { example: "2400000 or 2.4M", least: 1e4 },
  center_frequency: { example: "868000000 or 868M", least: 1e4 },
  channel_frequency: { example: "868100000 or 868.1M", least: 1e4 },
  packet_samples: { example: "4096", least: 128 },
};

const same = (values) => Object.fromEntries(values.map((value) => [value, value]));
const choice = (name, choices) => {
  const made = select(name, choices);
  made.prepend(h("option", { value: "", selected: true }, "From the file"));
  return made;
};
const quantity = (name) =>
  h("input", { name, placeholder: "From the file", title: `Such as ${NUMBERS[name].example}`, autocomplete: "off" });

/** One field for each setting that some protocol has of its own, with the choices of all that have it. */
function ownFields() {
  const all = protocols.flatMap(({ settings }) => settings);
  return [...Map.groupBy(all, ({ name }) => name)].map(([name, alike]) => {
    const choices = alike.flatMap((one) => one.choices.map((value) => [value, settingValue(one, value)]));
    return field(alike[0].label, choice(name, Object.fromEntries(choices)));
  });
}

export const settingFields = () => [
  field("Protocol", choice("protocol", Object.fromEntries(protocols.map(({ name, label }) => [name, label])))),
  field("Sample rate", quantity("sample_rate")),
  field("Datatype", choice("datatype", same(DATATYPES))),
  field("Center frequency", quantity("center_frequency")),
  field("Channel frequency", quantity("channel_frequency")),
  ...ownFields(),
  field("Packet samples", quantity("packet_samples")),
  field("Receiver", h("input", { name: "receiver", placeholder: "From the file", autocomplete: "off" })),
];

function read({ name, value }) {
  const [text, kind] = [value.trim(), NUMBERS[name]];
  if (!text || !kind) return text;
  const number = readQuantity(text);
  if (number >= kind.least) return number;
  const fault = Number.isNaN(number) ? "is not clear as a number" : "is too small";
  throw new Problem(0, { field: name, detail: `${name}: “${text}” ${fault}. Write it like ${kind.example}` });
}

/** Return the settings as the API takes them; one that is left empty is "". */
export const readSettings = (form) =>
  Object.fromEntries([...form.elements].filter(({ name }) => name).map((control) => [control.name, read(control)]));

// The form for what a capture file does not say about itself.

import { h } from "../dom.js";
import { settingValue } from "../format.js";
import { field, select } from "../parts.js";
import { protocols } from "../protocols.js";

const WIDE_TYPES = ["cf32", "ci16", "cf64", "ci32", "cu16", "cu32"];
const DATATYPES = [...WIDE_TYPES.map((type) => `${type}_le`), "ci8", "cu8", ...WIDE_TYPES.map((type) => `${type}_be`)];

const FACTORS = { k: 1e3, m: 1e6, g: 1e9 };
const FREQUENCY = String.raw`\s*([0-9.]+(?:[eE][0-9]+)?)\s*([kKmMgG]?)(?:Hz)?\s*`;

const same = (values) => Object.fromEntries(values.map((value) => [value, value]));
const choice = (name, choices) => {
  const made = select(name, choices);
  made.prepend(h("option", { value: "", selected: true }, "From the file"));
  return made;
};
const frequency = (name, example) =>
  h("input", {
    name,
    pattern: FREQUENCY,
    placeholder: "From the file",
    title: `In Hz, or such as ${example}`,
    autocomplete: "off",
  });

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
  field("Sample rate", frequency("sample_rate", "2.4M")),
  field("Datatype", choice("datatype", same(DATATYPES))),
  field("Center frequency", frequency("center_frequency", "868M")),
  field("Channel frequency", frequency("channel_frequency", "868.1M")),
  ...ownFields(),
  field(
    "Packet samples",
    h("input", { name: "packet_samples", type: "number", min: 128, placeholder: "From the file" }),
  ),
  field("Receiver", h("input", { name: "receiver", placeholder: "From the file", autocomplete: "off" })),
];

/** Return the settings as the API takes them; one that is left empty is "". */
export function readSettings(form) {
  const read = ({ value, pattern }) => {
    const [, digits, suffix] = (pattern && value.match(pattern)) || [];
    return digits ? Number((digits * (FACTORS[suffix.toLowerCase()] ?? 1)).toPrecision(12)) : value.trim();
  };
  return Object.fromEntries(
    [...form.elements].filter(({ name }) => name).map((control) => [control.name, read(control)]),
  );
}

/** The service's advice names command-line flags, which are this form's fields. */
export const inFormTerms = (advice) =>
  advice
    .replace(/^body: /, "")
    .replace(/^\w+: (.*): not stated; pass it \((--[a-z-]+)\)/, "$1 does not state its $2: set it below.")
    .replaceAll("pass --", "set --")
    .replace(/--([a-z-]+)/g, (_, flag) => flag.replaceAll("-", " "));

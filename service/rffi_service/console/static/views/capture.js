// Takes a dropped capture and its settings, and shows what the service finds in it.

import { call } from "../api.js";
import { fill, h } from "../dom.js";
import { button, card, failure, heading, loading } from "../parts.js";
import { deviceIdField } from "./enrolment.js";
import { findings } from "./findings.js";
import { readSettings, settingFields } from "./radio-settings.js";

const UPLOAD_LIMIT_S = 600;

const stem = ({ name }) => name.match(/^(.*)\.sigmf-(meta|data)$/)?.[1];
const burstsOf = ({ bursts }) => JSON.stringify(bursts.map((one) => [one.start_sample, one.group, one.fault]));

export function capturePage({ signal }) {
  const [result, trouble, cleared] = [h("div"), h("div"), h("div")];
  const chosen = h("strong", "Drop a capture here, or choose one");
  const input = h("input.unseen", {
    type: "file",
    multiple: true,
    "aria-label": "Capture files",
    onchange: () => take([...input.files]),
  });
  const zone = h(
    "label.drop",
    input,
    chosen,
    h("small", "SigMF (both files, or an archive), WAV, NumPy, MATLAB, CSV, or raw such as .cu8 and .cfile"),
  );
  const form = h("form.filters", { onsubmit, novalidate: true }, settingFields(), h("button", "Apply"));
  const settings = h("details", h("summary", "Radio settings: any that you set here override the file's"), form);
  const deviceId = deviceIdField(); // it outlasts each reading of one capture
  let files = [],
    used = new Map(), // what each field held when it was last applied to these files
    reading;

  function take(given) {
    if (!given.length) return;
    // The two halves of a SigMF pair may arrive one at a time. A whole pair takes no third.
    const [held, added] = [files, given].map((some) => some.length === 1 && stem(some[0]) && some[0]);
    const completes = held && added && stem(held) === stem(added) && held.name !== added.name;
    if (!completes) forgetSettings();
    files = completes ? [held, added] : given;
    input.value = "";
    chosen.textContent = files.map((file) => file.name).join(" and ");
    zone.classList.add("filled");
    read();
  }

  /** Those that were set for the last capture would override this one's own. Any typed since are meant for it. */
  function forgetSettings() {
    const stale = [...used].filter(([control, value]) => value && control.value === value);
    for (const [control] of stale) control.value = "";
    const restore = () => {
      for (const [control, value] of stale) control.value ||= value;
      fill(cleared);
      read();
    };
    const text = "The settings that you gave for the last file were cleared.";
    fill(cleared, stale.length > 0 && h("p.alert.plain.spread", text, button("Use them for this one too", restore)));
  }

  function onsubmit(event) {
    event.preventDefault();
    if (files.length) read();
    else input.click();
  }

  function complain(error) {
    const control = form.elements.namedItem(error.field);
    fill(trouble, failure(error));
    settings.open ||= control !== null;
    control?.focus();
  }

  async function read() {
    reading?.abort();
    reading = new AbortController();
    const [stop, body] = [AbortSignal.any([signal, reading.signal]), new FormData()];
    for (const file of files) body.append("file", file);
    const post = (path, query, headers) =>
      call("POST", path, { query, body, headers, signal: stop, seconds: UPLOAD_LIMIT_S });
    let applied, inspection;

    async function inspect() {
      used = new Map([...form.elements].map((control) => [control, control.value]));
      const given = readSettings(form);
      [applied, inspection] = [given, await post("inspect", given)];
      settings.open ||= inspection.causes.length > 0 || Object.values(given).some(Boolean);
      fill(trouble);
    }

    const capture = {
      /** Post the files again, with the settings that were last applied. */
      send: (path, query, headers) => post(path, { ...applied, ...query }, headers),
      /** Apply what has been typed since, and return the settings in force. It fails if they find other bursts. */
      async settle() {
        const before = burstsOf(inspection);
        if (JSON.stringify(readSettings(form)) !== JSON.stringify(applied)) await inspect();
        if (burstsOf(inspection) === before) return inspection.settings;
        show();
        const error = new Error("The settings that you typed find other bursts. Look at them, and try again.");
        complain(error);
        throw error;
      },
    };
    const show = () => fill(result, findings(inspection, capture, deviceId, stop));

    fill(trouble);
    fill(result, card(null, loading("Looking for bursts…")));
    try {
      await inspect();
      show();
    } catch (error) {
      if (stop.aborted) return;
      fill(result);
      complain(error);
    }
  }

  const onDrag = (event) => {
    event.preventDefault();
    zone.classList.toggle("over", event.type === "dragover");
    if (event.type === "drop") take([...event.dataTransfer.files]);
  };
  for (const type of ["dragover", "dragleave", "drop"]) addEventListener(type, onDrag, { signal });

  return [
    heading("Capture", "Look at a recording, then identify or enrol the radios in it."),
    card(null, zone, cleared, trouble, settings),
    result,
  ];
}

// Takes a dropped capture and its settings, and shows what the service finds in it.

import { call } from "../api.js";
import { fill, h } from "../dom.js";
import { card, failure, heading, loading } from "../parts.js";
import { findings } from "./findings.js";
import { inFormTerms, readSettings, settingFields } from "./radio-settings.js";

export function capturePage({ signal }) {
  const [result, trouble, chosen] = [h("div"), h("div"), h("strong", "Drop a capture here, or choose one")];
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
  const form = h("form.filters", { onsubmit }, settingFields(), h("button", "Apply"));
  const settings = h("details", h("summary", "Radio settings: any that you set here override the file's"), form);
  let files = [],
    reading;

  function take(given) {
    if (!given.length) return;
    // The two halves of a SigMF pair may arrive one at a time.
    const stem = ({ name }) => name.match(/^(.*)\.sigmf-(meta|data)$/)?.[1];
    const isOtherHalf = (file) =>
      given.length === 1 && stem(file) && stem(file) === stem(given[0]) && file.name !== given[0].name;
    files = [...files.filter(isOtherHalf), ...given];
    input.value = "";
    chosen.textContent = files.map((file) => file.name).join(" and ");
    zone.classList.add("filled");
    read();
  }

  function onsubmit(event) {
    event.preventDefault();
    if (files.length) read();
    else input.click();
  }

  async function read() {
    reading?.abort();
    reading = new AbortController();
    const [stop, given, body] = [AbortSignal.any([signal, reading.signal]), readSettings(form), new FormData()];
    for (const file of files) body.append("file", file);
    const send = (path, query, headers) =>
      call("POST", path, { query: { ...given, ...query }, body, headers, signal: stop });
    settings.open ||= Object.values(given).some(Boolean);
    fill(trouble);
    fill(result, card(null, loading("Looking for bursts…")));
    try {
      const inspection = await send("inspect");
      settings.open ||= inspection.causes.length > 0;
      fill(result, findings(inspection, send, stop));
    } catch (error) {
      if (stop.aborted) return;
      const control = form.elements.namedItem(error.field);
      fill(result);
      fill(trouble, failure({ message: inFormTerms(error.message) }));
      settings.open ||= control !== null;
      control?.focus();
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
    card(null, zone, trouble, settings),
    result,
  ];
}

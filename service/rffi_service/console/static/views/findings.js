// What a capture holds: its picture, its transmitters, and the means to identify or enrol them.

import { fill, h } from "../dom.js";
import { count, decibels, duration, number, offset, settingValue } from "../format.js";
import { badge, button, card, failure, loading, note, table } from "../parts.js";
import { findProtocol } from "../protocols.js";
import { DECISIONS, REASONS, explain } from "../words.js";
import { enrolmentForm } from "./enrolment.js";
import { inFormTerms } from "./radio-settings.js";
import { spectrogram } from "./spectrogram.js";

const median = (values) => values.toSorted((a, b) => a - b)[values.length >> 1];
const nameOf = ({ fault, group }) => (fault ? REASONS[fault].name : group < 0 ? "Strays" : `Transmitter ${group + 1}`);

const COLUMNS = [
  { title: "Sender", kind: "tight", cell: (group) => group.name },
  { title: "Bursts", kind: "number", cell: ({ bursts }) => number(bursts.length) },
  { title: "SNR", kind: "number", cell: ({ bursts }) => decibels(median(bursts.map((burst) => burst.snr_db))) },
  {
    title: "Carrier offset",
    kind: "number",
    cell: ({ bursts }) => offset(median(bursts.map((burst) => burst.cfo_hz))),
  },
];

const VERDICTS_COLUMN = {
  title: "Verdicts, burst by burst",
  kind: "prose",
  cell: ({ bursts }) =>
    [
      ...Map.groupBy(
        bursts.filter((burst) => burst.verdict),
        ({ verdict }) => explain(verdict),
      ),
    ]
      .sort(([, a], [, b]) => b.length - a.length)
      .map(([why, same]) => {
        const { name, tone } = DECISIONS[same[0].verdict.decision];
        return h(".tally", badge({ name: `${number(same.length)} ${name.toLowerCase()}`, tone }), ` ${why}`);
      }),
};

/** `send(path, query, headers)` posts the capture again, with the same settings. */
export function findings(inspection, send, signal) {
  const { settings, bursts, causes, sample_count } = inspection;
  const trouble = h("div");
  const sharpen = (first_sample, count) =>
    send("inspect", { first_sample, sample_count: count }).then(
      (closer) => closer.spectrogram,
      (error) => void fill(trouble, failure(error)),
    );
  const picture = spectrogram(inspection, sharpen, signal);
  picture.mark(bursts.map((burst) => ({ tone: burst.fault ? "unsure" : "plain", text: nameOf(burst) })));

  const { label, settings: own } = findProtocol(settings.protocol);
  const stated = own.map((one) => `, ${one.label.toLowerCase()} ${settingValue(one, settings[one.name])}`).join("");
  const read = `${label}${stated} · ${duration(sample_count / settings.sample_rate)} of ${settings.datatype} at ${settings.sample_rate / 1e6} MS/s · receiver ${settings.receiver}`;
  const title = h(".spread", h("h2", `${count(bursts.length, "burst")} found`), h("small", read));
  const unusable = bursts.every((burst) => burst.fault);
  const warnings = causes.map(inFormTerms);
  const top = card(
    null,
    title,
    warnings.map((text) => h("p.alert.unsure", { role: "alert" }, text)),
    picture,
    trouble,
  );
  if (unusable) return top;

  const groups = [...Map.groupBy(bursts, nameOf)]
    .map(([name, own]) => ({ name, bursts: own, group: own[0].group }))
    .sort((a, b) => (a.group < 0) - (b.group < 0) || a.group - b.group);
  const [senders, progress] = [h("div", table("Transmitters", COLUMNS, groups)), h("div")];

  async function identify() {
    fill(progress, loading("Identifying…"));
    try {
      const { verdicts } = await send("scan");
      const byStart = new Map(verdicts.map((verdict) => [verdict.bursts[0].start_sample, verdict]));
      for (const burst of bursts) burst.verdict = byStart.get(burst.start_sample);
      picture.mark(
        bursts.map(({ verdict }) => ({
          tone: DECISIONS[verdict?.decision]?.tone,
          text: verdict ? explain(verdict) : "Not judged",
        })),
      );
      fill(senders, table("Transmitters", [...COLUMNS, VERDICTS_COLUMN], groups));
      fill(progress);
    } catch (error) {
      fill(progress, failure(error));
    }
  }

  const enrol = enrolmentForm(
    groups.filter(({ group }) => group >= 0),
    (query, headers) => send("enroll", query, headers),
  );
  const identifying = h(
    ".spread",
    note("Identifying adds a verdict for each burst to the log."),
    button("Identify", identify, "primary"),
  );
  return [
    top,
    h(".columns.uneven", card("Who is in it", senders, identifying, progress), card("Enrol a device from it", enrol)),
  ];
}

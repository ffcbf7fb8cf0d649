// What a capture holds: its picture, its transmitters, and the means to identify or enrol them.

import { fill, h } from "../dom.js";
import { count, decibels, duration, median, number, offset, settingValue } from "../format.js";
import { badge, button, card, failure, loading, note, table } from "../parts.js";
import { reworded, withCode } from "../problems.js";
import { findProtocol } from "../protocols.js";
import { DECISIONS, REASONS, explain } from "../words.js";
import { enrolmentForm } from "./enrolment.js";
import { spectrogram } from "./spectrogram.js";

const nameOf = ({ fault, group }) => (fault ? REASONS[fault].name : group < 0 ? "Strays" : `Transmitter ${group + 1}`);

const USABLE = { name: "A burst", tone: "plain" };
const UNUSABLE = { name: "A burst that cannot be used", tone: "unsure" };
const NOT_JUDGED = { name: "Not judged", tone: "plain" };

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

function howRead(settings, samples) {
  const { label, settings: own } = findProtocol(settings.protocol);
  const stated = own.map((one) => `, ${one.label.toLowerCase()} ${settingValue(one, settings[one.name])}`).join("");
  return `${label}${stated} · ${duration(samples / settings.sample_rate)} of ${settings.datatype} at ${settings.sample_rate / 1e6} MS/s · receiver ${settings.receiver}`;
}

/** `capture` has `send` and `settle`, from the page. `deviceId` is the field for the id to enrol. */
export function findings(inspection, capture, deviceId, signal) {
  const { bursts, causes, sample_count } = inspection;
  const [{ send }, read] = [capture, h("small", howRead(inspection.settings, sample_count))];
  const settle = async () => {
    const settings = await capture.settle();
    read.textContent = howRead(settings, sample_count);
    return settings;
  };
  const trouble = h("div");
  const sharpen = (first_sample, count) =>
    send("inspect", { first_sample, sample_count: count }).then(
      (closer) => closer.spectrogram,
      (error) => void fill(trouble, failure(error)),
    );
  const picture = spectrogram(inspection, sharpen, signal);
  picture.mark(bursts.map((burst) => ({ ...(burst.fault ? UNUSABLE : USABLE), text: nameOf(burst) })));

  const title = h(".spread", h("h2", `${count(bursts.length, "burst")} found`), read);
  const unusable = bursts.every((burst) => burst.fault);
  const faults = unusable ? [...new Set(bursts.map((burst) => REASONS[burst.fault]))] : [];
  const warnings = [...faults.map(({ says, advice }) => `${says()}. ${advice}`), ...causes.map(reworded)];
  const top = card(
    null,
    title,
    warnings.map((text) => h("p.alert.unsure", { role: "alert" }, withCode(text))),
    picture,
    trouble,
  );
  if (unusable) return top;

  const groups = [...Map.groupBy(bursts, nameOf)]
    .map(([name, own]) => ({ name, bursts: own, group: own[0].group }))
    .sort((a, b) => (a.group < 0) - (b.group < 0) || a.group - b.group);
  const [senders, progress] = [h("div", table("Transmitters", COLUMNS, groups)), h("div")];

  let busy, logged; // each verdict is logged, so the same bursts are judged once under the same settings

  async function identify() {
    if (busy) return;
    busy = true;
    fill(progress, loading("Identifying…"));
    try {
      const asked = JSON.stringify(await settle());
      if (asked === logged) return fill(progress, note("These verdicts are in the log already."));
      const { verdicts } = await send("scan");
      logged = asked;
      const byStart = new Map(verdicts.map((verdict) => [verdict.bursts[0].start_sample, verdict]));
      for (const burst of bursts) burst.verdict = byStart.get(burst.start_sample);
      picture.mark(
        bursts.map(({ verdict }) => ({
          ...(DECISIONS[verdict?.decision] ?? NOT_JUDGED),
          text: verdict ? explain(verdict) : "Not judged",
        })),
      );
      fill(senders, table("Transmitters", COLUMNS.toSpliced(1, 0, VERDICTS_COLUMN), groups));
      fill(progress);
    } catch (error) {
      fill(progress, failure(error));
    } finally {
      busy = false;
    }
  }

  const enrol = enrolmentForm(
    groups.filter(({ group }) => group >= 0),
    { send, settle },
    deviceId,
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

// The packets around an incident over time: the owner's, and the other radio's.

import { SCORE_AXIS, timeChart } from "../charts.js";
import { fill, h } from "../dom.js";
import { decibels, offset } from "../format.js";
import { KINDS, hasOtherRadio } from "../incident-words.js";

/** The receiver that heard a packet best, of those that could judge it if any could. */
export const strongest = ({ heard }) =>
  heard.toSorted((a, b) => (a.score === null) - (b.score === null) || b.snr_db - a.snr_db)[0];

const JUDGED = [
  {
    title: "Fingerprint",
    about: "fit to the enrolled radio; under 0 is a stranger's",
    value: (point) => point.score,
    ...SCORE_AXIS,
  },
  {
    title: "Carrier offset",
    about: "from the enrolled radio's; a spoofer can copy it",
    value: (point) => strongest(point).drift_ppm,
    write: (ppm) => `${ppm > 0 ? "+" : ""}${Number(ppm.toFixed(2))} ppm`,
  },
];

const UNJUDGED = [
  { title: "SNR", about: "on the best receiver", value: (point) => strongest(point).snr_db, write: decibels },
  { title: "Carrier offset", about: "on the best receiver", value: (point) => strongest(point).cfo_hz, write: offset },
];

/** Return a box; its `show(incident)` draws that incident's trail. */
export function trailCharts(signal) {
  const box = h(".columns.trail");
  let kind, charts, drawn;

  box.show = (incident) => {
    const { trail } = incident;
    const now = JSON.stringify([incident.kind, trail]);
    if (!trail.length || now === drawn) return;
    drawn = now;
    const measures = incident.kind === "frames_unjudged" ? UNJUDGED : JUDGED;
    if (kind !== incident.kind) {
      kind = incident.kind;
      const series = [
        { name: hasOtherRadio(incident) ? "The enrolled radio" : "Other packets", tone: "accent" },
        { name: KINDS[kind].other, tone: "bad" },
      ];
      charts = measures.map((one) => timeChart(`${one.title} over time`, signal, { ...one, series, height: 220 }));
      fill(
        box,
        measures.map(({ title, about }, at) => h("div", h("h2", title, h("small", ` ${about}`)), charts[at])),
      );
    }
    for (const [at, { value }] of measures.entries())
      charts[at].show(trail.map((point) => ({ ...point, value: value(point), series: +(point.sender === "other") })));
  };
  return box;
}

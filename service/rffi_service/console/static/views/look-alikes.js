// Devices that pass for each other, and the error rates that the gallery estimates for itself.

import { h } from "../dom.js";
import { count, number, percent, protocol } from "../format.js";
import { deviceLink, empty, note, table } from "../parts.js";

const MOST_PAIRS = 100;

export const contextName = (entry) => `${protocol(entry.protocol)} · ${entry.receiver} · ${entry.setting}`;
export const pairsOf = (checks) => checks.flatMap((check) => check.look_alikes).sort((a, b) => b.share - a.share);

export function lookAlikes(pairs, whenNone) {
  if (!pairs.length) return empty("No look-alikes found", whenNone);
  const columns = [
    { title: "Device", cell: (pair) => deviceLink(pair.device_id) },
    { title: "Passes as", cell: (pair) => deviceLink(pair.passes_as) },
    { title: "Of its bursts", kind: "number", cell: (pair) => percent(pair.share) },
  ];
  return [
    h(".limited", table("Look-alikes", columns, pairs.slice(0, MOST_PAIRS))),
    note(
      pairs.length > MOST_PAIRS && `The closest ${MOST_PAIRS} of ${count(pairs.length, "pair")}. `,
      "Each device is tried as if it were not enrolled. Revoke a look-alike rather than delete it, or it may pass as the other.",
    ),
  ];
}

export function errorRates(checks) {
  const columns = [
    { title: "Heard on", cell: contextName },
    { title: "Devices tried", kind: "number", cell: (check) => number(check.devices) },
    { title: "Own bursts accepted", kind: "number", cell: (check) => percent(check.genuine_accepted) },
    { title: "Strangers accepted", kind: "number", cell: (check) => percent(check.strangers_accepted) },
    { title: "At most (95%)", kind: "number", cell: (check) => percent(check.strangers_accepted_at_most) },
  ];
  const notes = new Set(checks.flatMap((check) => check.notes));
  return [
    table("Estimated error rates", columns, checks),
    note("From the enrolled bursts, so new ones will do worse. ", [...notes].join(" ")),
  ];
}

// Devices that pass for each other, and the error rates that the gallery estimates for itself.

import { h } from "../dom.js";
import { count, number, percent, protocol } from "../format.js";
import { deviceLink, empty, note, table } from "../parts.js";
import { withCode } from "../problems.js";

const MOST_LISTED = 100;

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
    h(".limited", table("Look-alikes", columns, pairs.slice(0, MOST_LISTED))),
    note(
      pairs.length > MOST_LISTED && `The closest ${MOST_LISTED} of ${count(pairs.length, "pair")}. `,
      "Each device is tried as if it were not enrolled. Revoke a look-alike rather than delete it, or it may pass as the other.",
    ),
  ];
}

export function errorRates(checks) {
  const columns = [
    { title: "Heard on", cell: contextName },
    { title: "Devices tried", kind: "number", cell: (check) => number(check.devices) },
    { title: "On an unseen day", kind: "number", cell: (check) => number(check.devices_across_days) },
    { title: "Own bursts accepted", kind: "number", cell: (check) => percent(check.genuine_accepted) },
    { title: "Strangers accepted", kind: "number", cell: (check) => percent(check.strangers_accepted) },
    { title: "At most (95%)", kind: "number", cell: (check) => percent(check.strangers_accepted_at_most) },
  ];
  const notes = new Set(checks.flatMap((check) => check.notes));
  const unreliable = [...new Set(checks.flatMap((check) => check.unreliable))];
  return [
    table("Estimated error rates", columns, checks),
    unreliable.length > 0 &&
      h(
        "p.alert.unsure",
        `${count(unreliable.length, "device")} refused more often than not. Enrol on more days:`,
        unreliable.slice(0, MOST_LISTED).map((id) => [" ", deviceLink(id)]),
      ),
    note(
      "A device enrolled on several days is tried on its last. Where none is, new bursts will do worse than this. ",
      withCode([...notes].join(" ")),
    ),
  ];
}

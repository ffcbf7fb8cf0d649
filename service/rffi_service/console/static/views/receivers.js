// The receivers: whether each is sending, and whether it recognises the devices that were enrolled on the others.

import { h } from "../dom.js";
import { number } from "../format.js";
import { badge, empty, incidentAddress, note, since, table, tile } from "../parts.js";
import { withCode } from "../problems.js";
import { contextName } from "./look-alikes.js";

const STATES = {
  ok: { name: "No fault seen", tone: "good" },
  silent: { name: "Silent", tone: "bad" },
  changed: { name: "Changed", tone: "unsure" },
};
const CALIBRATED = { name: "Calibrated", tone: "good" };
const NOT_CALIBRATED = { name: "Not calibrated", tone: "unsure" };

const SENSOR_COLUMNS = [
  { title: "Receiver", cell: (one) => one.receiver },
  {
    title: "State",
    kind: "tight",
    cell: ({ state, incident_id: id }) => [
      badge(STATES[state]),
      id && [" ", h("a", { href: incidentAddress(id), "data-key": id }, "See the incident")],
    ],
  },
  { title: "Latest burst captured", kind: "tight", cell: (one) => since(one.last_heard) },
  { title: "It arrived", kind: "tight", cell: (one) => since(one.last_received) },
  { title: "Bursts", kind: "number", cell: (one) => number(one.bursts) },
];

const CALIBRATION_COLUMNS = [
  { title: "Heard on", cell: contextName },
  { title: "Calibration", cell: (receiver) => badge(receiver.calibrated ? CALIBRATED : NOT_CALIBRATED) },
  { title: "Enrolled on it", kind: "number", cell: (receiver) => number(receiver.enrolled) },
  { title: "Recognised", kind: "number", cell: (receiver) => number(receiver.recognised) },
  { title: "Drift", kind: "number", cell: ({ offset_ppm: ppm }) => (ppm === null ? "–" : `${ppm.toFixed(2)} ppm`) },
];

export function receiversTile({ sensors }) {
  if (!sensors.length) return tile("Receivers", "None heard");
  const faulty = sensors.filter((one) => one.state !== "ok");
  const which =
    faulty.length > 1 ? `${faulty.length} need a look` : faulty.map((one) => `${one.receiver} ${one.state}`)[0];
  return tile(
    "Receivers",
    `${sensors.length - faulty.length} of ${sensors.length} working`,
    which ? "unsure" : "good",
    which,
  );
}

export const receiverTables = ({ sensors, receivers }) => [
  sensors.length
    ? table("Receivers", SENSOR_COLUMNS, sensors)
    : empty("No receiver has sent traffic", withCode("Each appears with the first burst that its `rffi scan` sends.")),
  receivers.length > 0 && table("Calibration", CALIBRATION_COLUMNS, receivers),
  receivers.some((receiver) => !receiver.calibrated) &&
    note("To calibrate a receiver, enrol on it three or more devices that the other receivers have."),
];

// What is being watched: each receiver's state, the learning period, and the survey of protected devices.

import { get, getSlowly } from "../api.js";
import { fill, h } from "../dom.js";
import { count, decibels, number } from "../format.js";
import { card, deviceLink, empty, heading, loading, note, table, tile } from "../parts.js";
import { poll } from "../polling.js";
import { spaced, withCode } from "../problems.js";
import { steadyList } from "../steady.js";
import { learningReport, learningTile, loadPeriod } from "./learning.js";
import { receiverTables, receiversTile } from "./receivers.js";

const MOST_ROWS = 100;

const RECEIVER_COLUMNS = [
  { title: "Receiver", cell: (one) => one.receiver },
  { title: "Devices enrolled", kind: "number", cell: (one) => number(one.devices) },
  { title: "Protected by it alone", kind: "number", cell: (one) => number(one.protected) },
];

const DEVICE_COLUMNS = [
  { title: "Not protected", cell: (one) => deviceLink(one.device_id) },
  { title: "Why", kind: "prose", cell: (one) => withCode(spaced(one.reason)) },
  {
    title: "Heard by",
    cell: ({ links }) => links.map((link) => `${link.receiver} at ${decibels(link.snr_db)}`).join(", "),
  },
];

function surveyTiles({ devices, protected: safe, false_alarms_per_day: rate, basis, device_days }) {
  if (!devices.length) return [tile("Protected devices", "None"), tile("False alarms to expect", "–")];
  const often = rate >= 1 ? `${rate.toFixed(1)} a day` : `1 in ${count(Math.round(1 / rate), "day")}`;
  return [
    tile(
      "Protected devices",
      `${number(safe)} of ${number(devices.length)}`,
      safe < devices.length ? "unsure" : "good",
    ),
    tile(
      "False alarms to expect",
      rate ? often : safe ? "Very few" : "–",
      "plain",
      basis === "design" ? "by design" : `from ${count(device_days, "device-day")}`,
    ),
  ];
}

function surveyReport({ devices, receivers }) {
  if (!devices.length) return empty("No devices yet", "The survey begins once some are learned or enrolled.");
  const weak = devices.filter((device) => !device.protected);
  return [
    table("Coverage by receiver", RECEIVER_COLUMNS, receivers),
    weak.length > 0 && table("Devices that are not protected", DEVICE_COLUMNS, weak.slice(0, MOST_ROWS)),
    note(
      weak.length > MOST_ROWS &&
        withCode(`The first ${MOST_ROWS} of ${number(weak.length)}; \`rffi survey\` lists all. `),
      "A device is protected if it is heard clearly enough that a few dozen packets would give a spoofer away.",
    ),
  ];
}

const load = (stop) => Promise.all([get("receivers", {}, stop), loadPeriod(stop), getSlowly("survey", {}, stop)]);
const tilesOf = ([receivers, period, survey]) => [receiversTile(receivers), learningTile(period), surveyTiles(survey)];

/** The same at a glance, for the first page. That reports a lost service itself, so these only go blank. */
export function coverageTiles(signal) {
  const blank = () =>
    ["Receivers", "Learning", "Protected devices", "False alarms to expect"].map((name) => tile(name, "…"));
  const box = h("a.tiles", { href: "#/coverage", title: "Coverage" }, blank());
  poll(signal, 10, (stop) =>
    load(stop).then(
      (answers) => fill(box, tilesOf(answers)),
      () => stop.aborted || fill(box, blank()),
    ),
  );
  return box;
}

export function coveragePage({ signal }) {
  const tiles = h(".tiles");
  const [receivers, learning, survey] = [steadyList(loading()), steadyList(loading()), steadyList(loading())];
  const trouble = poll(signal, 5, async (stop) => {
    const answers = await load(stop);
    fill(tiles, tilesOf(answers));
    receivers.offer([], receiverTables(answers[0]));
    learning.offer([], learningReport(answers[1], trouble.restart));
    survey.offer([], surveyReport(answers[2]));
  });
  return [
    heading("Coverage", "Who is listening, and which devices that protects.", trouble.status),
    trouble,
    tiles,
    card("Receivers", receivers),
    h(".columns", card("Learning", learning), card("Survey", survey)),
  ];
}

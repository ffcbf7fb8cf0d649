// The latest learning period: how far it has come, and what became of its devices.

import { call, getSlowly } from "../api.js";
import { ask } from "../dialogs.js";
import { h } from "../dom.js";
import { count, moment, number } from "../format.js";
import { badge, button, empty, facts, note, table, tile } from "../parts.js";
import { spaced, withCode } from "../problems.js";

const MOST_ROWS = 100;

/** The worst first. */
const OUTCOMES = {
  flagged: { name: "Flagged", tone: "bad" },
  too_few: { name: "Heard too little", tone: "unsure" },
  unheard: { name: "Not heard", tone: "unsure" },
  listening: { name: "Not heard yet", tone: "plain" },
};

const COLUMNS = [
  { title: "Device", cell: (one) => [one.device_id, h("small.labels", one.addresses.join(", "))] },
  { title: "State", cell: (one) => badge(OUTCOMES[one.state]) },
  {
    title: "Why",
    kind: "prose",
    cell: ({ reason, state, addresses: [address] }) => [
      reason && withCode(`${spaced(reason)}. `),
      state === "flagged" && h("a", { href: `#/strangers?${new URLSearchParams({ address })}` }, "See its radios"),
    ],
  },
];

/** Return null if there has never been one. */
export const loadPeriod = (signal) =>
  getSlowly("learning", {}, signal).catch((error) => (error.status === 404 ? null : Promise.reject(error)));

const enrolled = ({ devices }) => devices.filter((one) => one.state === "enrolled").length;

export function learningTile(period) {
  if (!period) return tile("Learning", "Not started");
  const total = number(period.devices.length);
  if (period.state === "listening")
    return tile(
      "Learning",
      `${Math.floor(100 * period.progress)}%`,
      "accent",
      `${number(period.heard)} of ${total} heard`,
    );
  if (period.state !== "finished") return tile("Learning", spaced(period.state));
  const tone = enrolled(period) < period.devices.length ? "unsure" : "good";
  return tile("Learning", "Finished", tone, `${number(enrolled(period))} of ${total} enrolled`);
}

export function learningReport(period, changed) {
  if (!period)
    return empty(
      "No learning period yet",
      withCode("To enrol a fleet from its own traffic, run `rffi learn --inventory fleet.csv`."),
    );
  const { state, devices } = period;
  const listening = state === "listening";
  const left = Object.keys(OUTCOMES).flatMap((outcome) =>
    devices.filter((one) => one.state === outcome && !(outcome === "listening" && (one.bursts || !listening))),
  );
  const action = (text, question, effect, method, path, kind) => {
    const act = () => call(method, path, { seconds: 600 }).then(changed);
    const made = button(`${text}…`, () => ask(question, h("p", effect), text, act, kind));
    made.dataset.key = text;
    return made;
  };
  return [
    listening && h("progress", { value: period.progress, "aria-label": "Learning" }),
    facts({
      State: listening ? `${Math.floor(100 * period.progress)}% of ${count(period.days, "day")}` : spaced(state),
      Started: moment(period.started_at),
      [period.ended_at ? "Ended" : "Ends by"]: moment(period.ended_at ?? period.ends_by),
      Heard: `${number(period.heard)} of ${count(devices.length, "device")}`,
      Enrolled: state === "finished" && count(enrolled(period), "device"),
    }),
    left.length > 0 && table("Devices not learned", COLUMNS, left.slice(0, MOST_ROWS)),
    left.length > MOST_ROWS && note(`The first ${MOST_ROWS} of ${number(left.length)}.`),
    listening &&
      h(
        ".actions.pager",
        action(
          "Finish now",
          "Finish learning now?",
          "The devices that were heard enough are enrolled.",
          "POST",
          "learning/finish",
          "primary",
        ),
        action(
          "Discard",
          "Discard this period?",
          "All that it has heard is erased, and nothing is enrolled.",
          "DELETE",
          "learning",
        ),
      ),
  ];
}

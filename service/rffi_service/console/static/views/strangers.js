// Unknown transmitters that were heard again and again.

import { get } from "../api.js";
import { fill, h } from "../dom.js";
import { decibels, moment, number, offset, score } from "../format.js";
import { badge, card, deviceLink, empty, heading, loading, note, since, table } from "../parts.js";
import { poll } from "../polling.js";
import { contextName } from "./look-alikes.js";

const MOST_ROWS = 200;

/** A bar from the first time that a stranger was heard to the last, on a line from `start` until now. */
function span({ first_seen, last_seen }, start) {
  const share = (time) => Math.min(100, (100 * (Date.parse(time) - start)) / (Date.now() - start));
  const bar = h("i");
  Object.assign(bar.style, { left: `${share(first_seen)}%`, right: `${100 - share(last_seen)}%` });
  return h("span.span", { title: `${moment(first_seen)} to ${moment(last_seen)}` }, bar);
}

/** An enrolled device's own rejected bursts form a group too, which scores above zero against it. */
const describeNearest = ({ device_id, score: value }) => [
  deviceLink(device_id),
  h("small", ` score ${score(value)} `),
  value > 0 && badge({ name: "Itself, or a look-alike", tone: "unsure" }),
];

function strangersTable(strangers) {
  const start = Math.min(...strangers.map((stranger) => Date.parse(stranger.first_seen)));
  const columns = [
    { title: "Carrier offset", kind: "tight", cell: (stranger) => h("strong", offset(stranger.cfo_hz)) },
    {
      title: "Heard on",
      cell: (stranger) => contextName(stranger),
    },
    { title: "Bursts", kind: "number", cell: (stranger) => number(stranger.bursts) },
    { title: "SNR", kind: "number", cell: (stranger) => decibels(stranger.snr_db) },
    { title: "First heard", kind: "number", cell: (stranger) => since(stranger.first_seen) },
    { title: "Present, until now", cell: (stranger) => span(stranger, start) },
    { title: "Last heard", kind: "tight", cell: (stranger) => since(stranger.last_seen) },
    { title: "Nearest enrolled device", cell: ({ nearest }) => (nearest ? describeNearest(nearest) : "–") },
  ];
  return table("Strangers", columns, strangers.slice(0, MOST_ROWS));
}

export function strangersPage({ signal }) {
  const list = h("div", loading());

  async function refresh() {
    const { strangers } = await get("strangers", {}, signal);
    const none = empty(
      "No stranger keeps coming back",
      "A radio is listed once several of its bursts were rejected as unknown.",
    );
    const more = strangers.length > MOST_ROWS && note(`The ${MOST_ROWS} busiest of ${number(strangers.length)}.`);
    fill(list, strangers.length ? strangersTable(strangers) : none, more);
  }

  const about = note(
    "From the latest stored bursts that no enrolment knows. ",
    "Groups are an estimate: one radio may be split in two, and two alike may be joined. ",
    h("a", { href: "#/verdicts?reason=unknown_transmitter" }, "See every such verdict"),
  );
  const title = heading(
    "Strangers",
    "Radios that match no enrolled device and keep coming back, grouped by fingerprint.",
  );
  return [title, poll(signal, 5, refresh), card(null, list, about)];
}

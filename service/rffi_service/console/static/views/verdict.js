// One verdict: as a row of a table, and in full.

import { showDialog } from "../dialogs.js";
import { h } from "../dom.js";
import { clock, count, decibels, median, moment, number, offset, percent, protocol, score } from "../format.js";
import { badge, deviceLink, facts, note, table } from "../parts.js";
import { DECISIONS, NEAR_MISS, REASONS, explain } from "../words.js";
import { senderWords } from "./sender.js";

const addressOf = (event) => event.verdict.claimed_address ?? event.claimed_address;

/** { count, snr_db, cfo_hz } of all its bursts, as medians. The log lists only the first few. */
export function burstsOf({ details, verdict: { bursts } }) {
  const middle = (name) => median(bursts.map((burst) => burst[name]));
  return details.bursts ?? { count: bursts.length, snr_db: middle("snr_db"), cfo_hz: middle("cfo_hz") };
}

/** The score of the device that the verdict is about, or else of the nearest. */
export function scoreOf({ verdict: { candidates }, device_id }) {
  return (device_id ? candidates.find((candidate) => candidate.device_id === device_id) : candidates[0])?.score;
}

const isNearMiss = ({ verdict, sender }) => verdict.reason === "claim_mismatch" && sender?.kind === "near_miss";

/** A revoked device's identity is refused whoever uses it, so that reason alone does not say what happened. */
function account(event) {
  const { verdict, sender, device_id: id } = event;
  if (isNearMiss(event)) return { what: NEAR_MISS.says(id, verdict.evidence), advice: NEAR_MISS.advice };
  if (verdict.reason === "revoked" && sender?.kind !== "refused_radio")
    return {
      what: `Claimed to be ${id}, which is revoked`,
      advice: sender?.kind === "near_miss" ? "It may be that device's radio." : "Another radio is using its identity.",
    };
  return { what: explain(verdict, id), advice: REASONS[verdict.reason]?.advice };
}

const sentBy = (event) =>
  event.sender &&
  senderWords(event.sender, {
    heard_at: event.time,
    cfo_hz: event.verdict.bursts[0]?.cfo_hz,
    address: addressOf(event),
  });

function why(event) {
  const { verdict, sender } = event;
  const [first, second] = verdict.candidates.map((candidate) => candidate.device_id);
  const total = burstsOf(event).count;
  const remarks = [
    verdict.reason === "ambiguous" && !event.device_id && second && `closest are ${first} and ${second}`,
    total > 1 && count(total, "burst"),
    addressOf(event) && `address ${addressOf(event)}`,
  ];
  return [
    account(event).what,
    sender && sender.kind !== "refused_radio" && !isNearMiss(event) && [". Sent by ", sentBy(event)],
    h(
      "span.quiet",
      remarks.filter(Boolean).map((remark) => ` · ${remark}`),
    ),
  ];
}

const decision = (event) => badge(isNearMiss(event) ? NEAR_MISS : DECISIONS[event.verdict.decision]);

export const VERDICT_COLUMNS = [
  {
    title: "Time",
    kind: "tight",
    cell: (event) =>
      h(
        "button.link",
        { title: "Show this verdict", "data-key": event.id, onclick: () => showVerdict(event) },
        clock(event.time),
      ),
  },
  { title: "Decision", kind: "tight", cell: decision },
  { title: "Device", cell: ({ device_id }) => (device_id ? deviceLink(device_id) : h("span.quiet", "–")) },
  { title: "Why", kind: "prose", cell: why },
  { title: "Score", kind: "number", cell: (event) => score(scoreOf(event)) },
  { title: "SNR", kind: "number", cell: (event) => decibels(burstsOf(event).snr_db) },
  { title: "Carrier offset", kind: "number", cell: (event) => offset(burstsOf(event).cfo_hz) },
  {
    title: "Heard on",
    kind: "tight",
    cell: ({ details }) => h("span.quiet", `${protocol(details.protocol)} · ${details.receiver}`),
  },
];

const CANDIDATE_COLUMNS = [
  { title: "Compared with", cell: ({ device_id }) => deviceLink(device_id) },
  { title: "Score", kind: "number", cell: (candidate) => score(candidate.score) },
];

const BURST_COLUMNS = [
  { title: "Burst at sample", cell: (burst) => number(burst.start_sample) },
  { title: "SNR", kind: "number", cell: (burst) => decibels(burst.snr_db) },
  { title: "Carrier offset", kind: "number", cell: (burst) => offset(burst.cfo_hz) },
  { title: "Clipped", kind: "number", cell: (burst) => percent(burst.clipped) },
];

function showVerdict(event) {
  const { verdict, details } = event;
  const [{ what, advice }, all] = [account(event), burstsOf(event)];
  const judged = event.device_id ?? verdict.candidates[0]?.device_id;
  showDialog(what, [
    h("p", decision(event), " ", advice),
    facts({
      "Sent by": sentBy(event),
      Time: moment(event.time),
      Received: moment(event.received_at) !== moment(event.time) && moment(event.received_at),
      "Claimed address": addressOf(event),
      "Heard on": `${protocol(details.protocol)}, receiver ${details.receiver}`,
      Bursts: all.count > 1 && `${number(all.count)} judged together; median SNR ${decibels(all.snr_db)}`,
      Confidence: judged && verdict.confidence != null && `${percent(verdict.confidence)} that it is ${judged}`,
      Evidence:
        verdict.evidence &&
        `hardware ${score(verdict.evidence.hardware)}, carrier offset ${score(verdict.evidence.carrier_offset)}`,
      Model: verdict.model,
      Request: `${details.endpoint} with the key “${event.actor}”, id ${event.request_id}`,
    }),
    verdict.candidates.length > 0 && [
      table("Candidates", CANDIDATE_COLUMNS, verdict.candidates),
      note(
        "A score is a log-likelihood ratio: above zero, the device is likelier than a stranger. Acceptance takes more than that, and more in a larger fleet.",
        verdict.evidence &&
          " Evidence splits it in two. Good hardware with a poor offset suggests a cold or warm radio; poor hardware suggests another radio.",
      ),
    ],
    verdict.bursts.length > 0 && table("Bursts", BURST_COLUMNS, verdict.bursts),
    all.count > verdict.bursts.length && note(`The first ${verdict.bursts.length} of ${count(all.count, "burst")}.`),
  ]);
}

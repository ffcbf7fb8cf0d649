// One incident: what is happening, to which device, since when, and on what evidence.

import { get, queryOf } from "../api.js";
import { fill, h } from "../dom.js";
import { count, moment } from "../format.js";
import { INCIDENT_STATES, KINDS, RESOLUTIONS, hasOtherRadio } from "../incident-words.js";
import { badge, card, deviceLink, empty, facts, loading, note, since } from "../parts.js";
import { spaced } from "../problems.js";
import { steadyList } from "../steady.js";
import { senderWords } from "./sender.js";
import { strongest, trailCharts } from "./trail.js";
import { triageActions } from "./triage.js";

/** Return a card; its `refresh(stop)` brings it up to date. `changed` is called after each step of triage. */
export function incidentCard(id, signal, changed) {
  const [title, actions, summary, advice] = [h("div"), h(".actions"), steadyList(), h("div")];
  const [box, charts] = [card(null, loading()), trailCharts(signal)];
  let version, sender, judged;

  box.ariaLabel = "Incident";
  box.refresh = async (stop) => {
    const incident = isNumber(id) && (await get(`incidents/${id}`, {}, stop).catch(unlessMissing));
    if (!incident) return fill(box, empty("There is no such incident", "Only the latest resolved ones are kept."));
    const { kind, state, resolution, device_id } = incident;
    // Incidents and events are numbered together, so a later deletion has a higher id.
    const deletions = { kind: "device_deleted", device_id, after: id, limit: 1 };
    const deleted = Boolean(device_id) && (await get("events", deletions, stop)).events.length > 0;
    // Once its bursts are enrolled they are the device's own, and there is nobody else to name.
    const stored = hasOtherRadio(incident) && !incident.enrolments.length ? incident.stored_bursts : 0;
    if (stored !== judged) [sender, judged] = [stored > 0 && (await get(`incidents/${id}/sender`, {}, stop)), stored];
    if (!box.contains(title)) fill(box, h(".spread", title, actions), summary, charts, advice);
    summary.offer([], describe(incident, sender, deleted));
    charts.show(incident);
    // The rest is redrawn only after a change, so that a dialog can give focus back to its button.
    const now = JSON.stringify([kind, state, resolution, deleted]);
    if (now === version) return;
    version = now;
    fill(
      title,
      h(".actions", badge(KINDS[kind]), badge(INCIDENT_STATES[state])),
      h("h2.lead", KINDS[kind].says(incident)),
    );
    fill(actions, !deleted && triageActions(incident, changed));
    fill(advice, note(KINDS[kind].advice, " ", device_id && !deleted && verdictsLink(device_id)));
  };
  return box;
}

const isNumber = (text) => /^\d+$/.test(text) && Number.isSafeInteger(Number(text));

function unlessMissing(error) {
  if (error.status !== 404) throw error;
}

const verdictsLink = (device_id) =>
  h("a", { href: `#/verdicts${queryOf({ device_id })}` }, "See the device's verdicts");

function describe(incident, sender, deleted) {
  const { device_id, addresses, evidence, bursts } = incident;
  const latest = incident.trail.findLast((point) => point.sender === "other");
  const burst = latest && { heard_at: latest.time, cfo_hz: strongest(latest).cfo_hz, address: latest.address };
  const owner = incident.owner_heard ? "is sending too" : "has not been heard beside it";
  return h(
    ".columns",
    facts({
      Device: device_id && (deleted ? `${device_id}, which has since been deleted` : deviceLink(device_id)),
      Address: addresses.join(", "),
      "Sent by": sender && senderWords(sender, burst ?? {}),
      [bursts ? "Heard by" : "Receiver"]: incident.receivers.join(", "),
      Cause: incident.detail && spaced(incident.detail),
    }),
    facts({
      Since: [moment(incident.since), " (", since(incident.since), ")"],
      [bursts ? "Latest packet" : "Noticed"]: since(bursts ? incident.last_at : incident.opened_at),
      Evidence: bursts > 0 && [
        count(bursts, "packet"),
        evidence != null && `, of strength ${evidence.toFixed(1)} (an incident opens near 1)`,
        hasOtherRadio(incident) && `. The enrolled radio ${owner}.`,
      ],
      Resolution: RESOLUTIONS[incident.resolution],
      Note: incident.note,
    }),
  );
}

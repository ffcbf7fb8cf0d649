// Enrols a capture, and offers the way on from each conflict.

import { ask } from "../dialogs.js";
import { fill, h } from "../dom.js";
import { DEVICE_ID } from "../filters.js";
import { count, number } from "../format.js";
import { button, deviceLink, failure, field, loading, select } from "../parts.js";
import { withCode } from "../problems.js";

const SKIPPED = {
  clipped: "clipped",
  low_snr: "too weak",
  damaged: "damaged",
  unsupported_frame: "of a kind that cannot be compared",
  no_burst: "not found",
  duplicate: "stored already",
  outlier: "unlike the rest",
  other_transmitter: "from other transmitters",
};
const REFUSED = { revoked: "which is revoked", replaced: "before its radio was replaced" };

function stateWords({ state, pending_reason: why }) {
  if (state === "revoked") return "It stays revoked.";
  if (state === "pending") return `It is pending: ${why ?? "enrol more bursts before it can be accepted"}.`;
  return why ? `It is pending on this receiver and setting: ${why}.` : "It can now be accepted.";
}

function conflictWords(kind, details, deviceId) {
  if (kind === "matches_another_device") {
    return `These bursts match ${details.device_id}, ${REFUSED[details.refused] ?? "which is already enrolled"}.`;
  }
  if (kind === "same_radio") return `These bursts match the radio that ${deviceId} has now.`;
  if (kind === "not_comparable") {
    return `These bursts cannot be checked against ${deviceId}: they are too weak or too few, or of another setting.`;
  }
  return `These bursts do not match the earlier ones of ${deviceId}.`;
}

export const deviceIdField = () => h("input", { required: true, placeholder: "door-7", ...DEVICE_ID });

/** groups: [{ group, name, bursts }]. `id` is a `deviceIdField`. */
export function enrolmentForm(groups, capture, id) {
  const choices = Object.fromEntries(
    groups.map(({ group, name, bursts }) => [group, `${name}: ${count(bursts.length, "burst")}`]),
  );
  const picker = select("group", choices);
  const outcome = h("div", { role: "status" });
  const keys = new Map(); // with one Idempotency-Key for each request, pressing Enrol again stores nothing twice
  let busy;

  async function enrol(query) {
    const settings = await capture.settle();
    const request = JSON.stringify([settings, query.group, Boolean(query.replace), query.device_id]);
    if (!keys.has(request)) keys.set(request, crypto.getRandomValues(new Uint32Array(4)).join("-"));
    const done = await capture.send("enroll", query, { "idempotency-key": keys.get(request) });
    const skipped = Object.entries(done.bursts_skipped).map(
      ([why, bursts]) => `${number(bursts)} ${SKIPPED[why] ?? why}`,
    );
    fill(
      outcome,
      h(
        `p.alert.${done.state === "active" && !done.pending_reason ? "good" : "unsure"}`,
        [
          done.replayed || !done.bursts_used ? "Already enrolled " : "Enrolled ",
          deviceLink(done.device_id),
          ` from ${count(done.bursts_used, "burst")}`,
        ],
        [skipped.length ? ` (left out: ${skipped.join(", ")}). ` : ". ", withCode(stateWords(done))],
        done.replaced && " Its old radio is refused from now on.",
        h("small", ` Receiver ${settings.receiver}.`),
      ),
    );
  }

  function conflict({ kind, details }, query) {
    if (kind === "several_transmitters") {
      const text = `${count(details.strays, "burst")} fit no transmitter, so the capture may hold more than one radio.`;
      return [text, groups.length > 0 && button("Enrol the largest group", () => attempt({ ...query, group: 0 }))];
    }
    const text = conflictWords(kind, details, query.device_id);
    const warning = h("p", `${text} If you are wrong, one radio may be accepted as another.`);
    const swapped = h("p", `The radio that ${query.device_id} has now will be refused from then on.`);
    return [
      text,
      ["differs_from_earlier", "not_comparable"].includes(kind) &&
        !query.replace &&
        button("Replace its radio…", () =>
          ask(`Replace the radio of ${query.device_id}?`, swapped, "Replace", () =>
            attempt({ ...query, replace: true }),
          ),
        ),
      button("Enrol anyway…", () =>
        ask(`Enrol ${query.device_id} anyway?`, warning, "Enrol anyway", () => enrol({ ...query, force: true })),
      ),
    ];
  }

  async function attempt(query) {
    if (busy) return;
    busy = true;
    fill(outcome, loading("Enrolling…"));
    try {
      await enrol(query);
    } catch (error) {
      fill(outcome, error.kind ? h("p.alert.unsure.spread", conflict(error, query)) : failure(error));
    }
    busy = false;
  }

  function onsubmit(event) {
    event.preventDefault();
    attempt({ device_id: id.value.trim(), group: groups.length > 1 ? picker.value : null });
  }

  return [
    h(
      "form.filters",
      { onsubmit },
      field("Device id", id),
      groups.length > 1 && field("From", picker),
      h("button.primary", "Enrol"),
    ),
    outcome,
  ];
}

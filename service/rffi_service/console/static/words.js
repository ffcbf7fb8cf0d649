// The API's codes in plain words.

import { spaced } from "./problems.js";

export const DECISIONS = {
  accept: { name: "Accepted", tone: "good" },
  reject: { name: "Rejected", tone: "bad" },
  inconclusive: { name: "Inconclusive", tone: "unsure" },
};

export const STATES = {
  active: { name: "Active", tone: "good" },
  pending: { name: "Pending", tone: "unsure" },
  revoked: { name: "Revoked", tone: "bad" },
};

/** For each reason: its name in a filter, what happened, and what to do about it. */
export const REASONS = {
  unknown_transmitter: {
    name: "Unknown transmitter",
    says: () => "No enrolled device matches",
    advice: "If the radio is yours, enrol it. Strangers lists the ones that keep coming back.",
  },
  claim_mismatch: {
    name: "Claim mismatch",
    says: (device) => `Claimed to be ${device ?? "another device"}, but does not match it`,
    advice: "Another radio may be using this identity, or the device's hardware was replaced.",
  },
  revoked: {
    name: "Revoked",
    says: (device) => `Sent by a revoked or replaced radio${device ? ` of ${device}` : ""}`,
    advice: "That radio is still transmitting.",
  },
  no_burst: {
    name: "No burst",
    says: () => "No burst was found in the samples",
    advice: "Drop the recording on Capture, which looks for the wrong setting.",
  },
  low_snr: {
    name: "Too weak",
    says: () => "The signal is too weak to judge",
    advice: "Move the receiver closer, or send several bursts in one request.",
  },
  clipped: {
    name: "Clipped",
    says: () => "The signal overloaded the receiver",
    advice: "Lower the receiver's gain.",
  },
  ambiguous: {
    name: "Ambiguous",
    says: () => "Too close to call",
    advice: "Another device, or a stranger, fits about as well. Enrolling on more days helps to tell them apart.",
  },
  mixed_transmitters: {
    name: "Mixed transmitters",
    says: () => "The bursts do not all fit one radio",
    advice: "Scan the recording, which judges each burst alone.",
  },
  not_comparable: {
    name: "Not comparable",
    says: () => "No finished enrolment covers this receiver and setting",
    advice: "Enrol the device with this receiver and these radio settings, until it is no longer pending.",
  },
  unsupported_frame: {
    name: "Unsupported frame",
    says: () => "This kind of frame cannot be compared",
    advice: "It may be a 40 or 80 MHz frame, and is no sign of spoofing. The device's ordinary frames are judged.",
  },
  damaged: {
    name: "Damaged",
    says: () => "The burst was damaged on its way, or is read with the wrong settings",
    advice: "Turn off the receiver's AGC and squelch, and check that it drops no samples. Capture names the damage.",
  },
};

/** A claim that was refused narrowly, as a genuine device's now and then is. */
export const NEAR_MISS = {
  name: "Near miss",
  tone: "unsure",
  says: (device, { hardware, carrier_offset }) =>
    hardware > 0 && carrier_offset < 0
      ? `The hardware fits ${device}, but the carrier offset does not`
      : `Not quite close enough to ${device} to accept`,
  advice:
    "It was rejected, but may be the device itself, cold or on a poor day. If it is another radio and goes on, an incident opens.",
};

/** `device` is the one that was claimed or is revoked, where that is known. */
export function explain({ decision, reason, device_id }, device) {
  if (decision === "accept") return `Matches the fingerprint of ${device_id}`;
  return REASONS[reason]?.says(device) ?? spaced(reason);
}

const WEAK_DB = 15;

/** A rule of thumb for one template; `rank` sorts the worst first. */
export function quality({ pending, snr_db, days }) {
  if (pending && snr_db < WEAK_DB)
    return {
      rank: 0,
      name: "Too weak",
      tone: "bad",
      advice: "Enrol more, or from closer, before it can be accepted here.",
    };
  if (pending) return { rank: 0, name: "Too few bursts", tone: "bad", advice: "Enrol more before it can be accepted." };
  if (snr_db < WEAK_DB) return { rank: 1, name: "Weak signal", tone: "unsure", advice: "Enrol it again from closer." };
  if (days < 2) return { rank: 2, name: "Single day", tone: "plain", advice: "A second day shows how it varies." };
  return { rank: 3, name: "Good", tone: "good", advice: "" };
}

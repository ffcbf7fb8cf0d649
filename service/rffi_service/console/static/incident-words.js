// Incidents in plain words.

const device = ({ device_id }) => device_id;
const receiver = ({ receivers }) => receivers.join(", ");

/** The most serious first. `other` names the packets that it is about, if it has any. */
export const KINDS = {
  spoofing: {
    name: "Spoofing",
    tone: "bad",
    says: (one) => `A second radio is posing as ${device(one)}`,
    other: "The other radio",
    advice:
      "Two clouds of dots, side by side in time, are two radios. One cloud that sinks for a while may be a false alarm.",
  },
  revoked_active: {
    name: "Revoked radio",
    tone: "bad",
    says: (one) => `A revoked or replaced radio of ${device(one)} is still sending`,
    other: "The revoked or replaced radio",
    advice: "Its bursts are rejected. Find it and switch it off, and withdraw its keys from your network.",
  },
  radio_changed: {
    name: "Radio changed",
    tone: "bad",
    says: (one) => `Another radio has taken the place of ${device(one)}`,
    other: "The new radio",
    advice: "Ask whether the device was replaced. If nobody replaced it, treat this as spoofing.",
  },
  frames_unjudged: {
    name: "Frames not judged",
    tone: "unsure",
    says: (one) => `Frames from the address of ${device(one)} cannot be judged`,
    other: "Not judged",
    advice: "Check the receiver's gain, and whether the device has moved. A spoofer could hide behind such frames.",
  },
  receiver_silent: {
    name: "Receiver silent",
    tone: "unsure",
    says: (one) => `The receiver ${receiver(one)} hears nothing`,
    advice: "Check its sensor, SDR and network. Devices that only it hears are not protected. This ends by itself.",
  },
  receiver_changed: {
    name: "Receiver changed",
    tone: "unsure",
    says: (one) => `Every device looks different to the receiver ${receiver(one)}`,
    advice: "If its SDR was swapped, give the new one a new receiver name, and learn the fleet on it.",
  },
  device_silent: {
    name: "Device silent",
    tone: "plain",
    says: (one) => `${device(one)} has gone silent`,
    advice: "Its receiver still hears others, so check the device. This ends by itself when it is heard again.",
  },
};

export const INCIDENT_STATES = {
  open: { name: "Open", tone: "accent" },
  acknowledged: { name: "Acknowledged", tone: "plain" },
  muted: { name: "Muted", tone: "plain" },
  resolved: { name: "Resolved", tone: "good" },
};

export const RESOLUTIONS = {
  attack: "It was an attack",
  genuine: "It was the device itself",
  replaced: "The radio was replaced",
  dismissed: "Dismissed",
  heard_again: "Heard again",
  receiver: "The whole fleet showed the same change",
  readdressed: "The address moved to its sender",
  deleted: "The device was deleted",
};

export const hasOtherRadio = ({ kind }) => ["spoofing", "radio_changed"].includes(kind);

/** For sorting: what nobody has looked at comes first, and then the most serious. */
export const urgency = (one) =>
  Object.keys(INCIDENT_STATES).indexOf(one.state) * 100 +
  (one.state === "resolved" ? 0 : Object.keys(KINDS).indexOf(one.kind));

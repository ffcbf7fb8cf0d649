// Every enrolled device, with what the fleet's page sorts and searches by.

import { getSlowly } from "./api.js";
import { protocol } from "./format.js";
import { quality } from "./words.js";

const NO_TEMPLATE = { pending: true, bursts: 0 };

/** An address is found however it is spelled: E8-DE-27-90-6E-42, e8de.2790.6e42 or 0x26011F3A. */
const hexDigits = (text) => text.replace(/^0x|[:.\- ]/g, "");

/** One good receiver is enough, but each protocol and setting needs its own. */
function weakestLink(templates) {
  const worstFirst = (some) => some.toSorted((a, b) => quality(a).rank - quality(b).rank || a.snr_db - b.snr_db);
  const families = Map.groupBy(templates, ({ protocol, setting }) => `${protocol} ${setting}`);
  return worstFirst([...families.values()].map((own) => worstFirst(own).at(-1)))[0] ?? NO_TEMPLATE;
}

export async function loadDevices(signal) {
  const devices = [];
  for (let after = ""; after !== null;) {
    const page = await getSlowly("devices", { limit: 10_000, after }, signal);
    devices.push(...page.devices);
    after = page.next;
  }
  return devices.map((device, place) => {
    const about = [...Object.entries(device.labels).map((label) => label.join(": ")), ...(device.addresses ?? [])].join(
      " · ",
    );
    return Object.assign(device, {
      place,
      about,
      text: `${device.device_id} ${about}`.toLowerCase(),
      digits: device.addresses.map(hexDigits).join(" "),
      seen: Date.parse(device.last_seen) || 0,
      protocols: [...new Set(device.templates.map((template) => protocol(template.protocol)))].join(", "),
      worst: weakestLink(device.templates),
    });
  });
}

/** Return a test of whether a device's id, labels or addresses hold this text. */
export function holding(text) {
  const [wanted, digits] = [text.toLowerCase(), hexDigits(text.toLowerCase())];
  return (device) => device.text.includes(wanted) || (digits !== "" && device.digits.includes(digits));
}

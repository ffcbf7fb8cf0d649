// Who sent a refused burst. An enrolled device is named only where the service has identified it.

import { queryOf } from "../api.js";
import { h } from "../dom.js";
import { deviceLink } from "../parts.js";

/** burst: { heard_at, cfo_hz, address }, by which Strangers finds the radio. */
export function senderWords({ kind, device_id }, burst) {
  const href = `#/strangers${queryOf(burst)}`;
  return {
    stranger: () => h("a", { href, "data-key": href }, "a radio that is not enrolled"),
    enrolled: () => h("strong.culprit", "the enrolled device ", deviceLink(device_id)),
    refused_radio: () => `a revoked or replaced radio of ${device_id}`,
    near_miss: () => `perhaps ${device_id} itself`,
    unclear: () => "a radio that cannot be identified yet",
  }[kind]();
}

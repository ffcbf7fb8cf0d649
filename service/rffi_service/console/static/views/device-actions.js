// What an operator can do to a device. Each action asks first.

import { call } from "../api.js";
import { ask } from "../dialogs.js";
import { h } from "../dom.js";
import { count } from "../format.js";
import { button } from "../parts.js";
import { editLabels } from "./labels.js";

export const devicePath = (id) => `devices/${encodeURIComponent(id)}`;

/** `changed` is called after each change but deletion, which leaves for the fleet. */
export function deviceActions(device, changed) {
  const id = device.device_id;
  const change = (json) => call("PATCH", devicePath(id), { json }).then(changed);
  const action = (key, text, onclick, kind) => {
    const made = button(text, onclick, kind);
    made.dataset.key = key;
    return made;
  };

  const revoke = () =>
    ask(
      `Revoke ${id}?`,
      h("p", "Its bursts will be rejected from now on. It is still recognised, and you can reinstate it."),
      "Revoke",
      () => change({ revoked: true }),
    );
  const reinstate = () =>
    ask(
      `Reinstate ${id}?`,
      h("p", "Its bursts will be accepted again."),
      "Reinstate",
      () => change({ revoked: false }),
      "primary",
    );
  const erase = () =>
    ask(
      `Delete ${id}?`,
      [
        h(
          "p",
          `This erases its ${count(device.bursts, "enrolled burst")} and its fingerprints, and cannot be undone. Its events stay.`,
        ),
        h("p", "It then counts as a stranger. To keep out a lost or stolen device, revoke it instead."),
      ],
      "Delete",
      async () => {
        await call("DELETE", devicePath(id));
        location.hash = "#/fleet";
      },
    );

  return [
    action("labels", "Edit labels", () => editLabels(device, change)),
    device.revoked ? action("revoke", "Reinstate", reinstate) : action("revoke", "Revoke", revoke, "warning"),
    action("delete", "Delete", erase, "warning"),
  ];
}

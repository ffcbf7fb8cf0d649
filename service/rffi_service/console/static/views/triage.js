// What an operator can say of an incident. Each step asks first, and takes a note.

import { call } from "../api.js";
import { ask, override } from "../dialogs.js";
import { h } from "../dom.js";
import { KINDS, RESOLUTIONS, hasOtherRadio } from "../incident-words.js";
import { button, field } from "../parts.js";

/** What each resolution does, for those that this incident can have. */
function consequences(incident) {
  const id = incident.device_id;
  return {
    ...(KINDS[incident.kind].other && { attack: "Nothing is enrolled. If it goes on, another incident opens." }),
    ...(hasOtherRadio(incident) && {
      genuine: `Its bursts are added to ${id}. If you are wrong, the other radio will be accepted as ${id}.`,
      replaced: `Its bursts become the new radio of ${id}, and the old radio is refused from then on.`,
    }),
    dismissed: "Close it, and change nothing.",
  };
}

export function triageActions(incident, changed) {
  const path = `incidents/${incident.id}`;

  /** `step()` gives the fields to send. An earlier note stays unless a new one is written. */
  function confirm(verb, body, step) {
    const remark = h("input.whole", { maxlength: 1024, autocomplete: "off" });
    const force = override("Do it anyway. One radio may then be accepted as another.");
    const send = (force) => call("PATCH", path, { json: { ...step(), note: remark.value.trim() || null, force } });
    const content = [h("p.quiet", KINDS[incident.kind].says(incident)), body, field("Note (optional)", remark), force];
    ask(`${verb} this incident?`, content, verb, () => force.guard(send).then(changed), "primary");
  }

  function resolve() {
    const choice = ([value, effect]) =>
      h(
        "label.choice",
        h("input", { type: "radio", name: "resolution", value }),
        h("span", h("strong", RESOLUTIONS[value]), h("small", effect)),
      );
    const choices = h("div", { role: "radiogroup" }, Object.entries(consequences(incident)).map(choice));
    choices.querySelector("input").checked = true;
    confirm("Resolve", choices, () => ({ resolution: choices.querySelector(":checked").value }));
  }

  const setting = (verb, state, text) => [verb, () => confirm(verb, h("p", text), () => ({ state }))];
  const undoes = incident.enrolments.length > 0 ? " What its resolution enrolled or retired is undone." : "";
  const steps = [
    incident.state === "open" &&
      setting("Acknowledge", "acknowledged", "This says that someone is dealing with it, and ends its alert."),
    ["open", "acknowledged"].includes(incident.state) &&
      setting("Mute", "muted", "It goes on gathering packets, with no alert and no webhook."),
    incident.state !== "open" && setting("Reopen", "open", `It raises its alert again.${undoes}`),
    incident.state !== "resolved" && ["Resolve", resolve, "primary"],
  ];
  return steps.filter(Boolean).map(([verb, onclick, kind]) => {
    const made = button(`${verb}…`, onclick, kind);
    made.dataset.key = verb;
    return made;
  });
}

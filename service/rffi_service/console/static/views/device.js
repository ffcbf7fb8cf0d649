// One device: its enrolment, how it has scored and drifted, and what was done to it.

import { get, queryOf } from "../api.js";
import { SCORE_AXIS, timeChart } from "../charts.js";
import { fill, h } from "../dom.js";
import { Feed } from "../feed.js";
import { isDeviceId } from "../filters.js";
import { count, decibels, moment, number, offset, protocol, score } from "../format.js";
import { checkGallery } from "../gallery.js";
import { KINDS } from "../incident-words.js";
import { badge, card, empty, facts, incidentAddress, later, loading, note, select, since, table } from "../parts.js";
import { poll } from "../polling.js";
import { spaced } from "../problems.js";
import { DECISIONS, STATES, quality } from "../words.js";
import { deviceActions, devicePath } from "./device-actions.js";
import { contextName, lookAlikes, pairsOf } from "./look-alikes.js";
import { burstsOf, scoreOf } from "./verdict.js";

const TEMPLATE_COLUMNS = [
  { title: "Heard on", cell: contextName },
  { title: "Bursts", kind: "number", cell: (template) => number(template.bursts) },
  { title: "Whole frames", kind: "number", cell: (template) => number(template.frames) },
  { title: "Days", kind: "number", cell: (template) => template.days },
  { title: "SNR", kind: "number", cell: (template) => decibels(template.snr_db) },
  { title: "Carrier offset", kind: "number", cell: (template) => offset(template.cfo_hz) },
  { title: "Quality", cell: (template) => [badge(quality(template)), h("small", ` ${quality(template).advice}`)] },
];

const CHANGE_COLUMNS = [
  { title: "Time", kind: "tight", cell: (event) => moment(event.time) },
  {
    title: "Change",
    cell: ({ kind, details }) => [
      spaced(kind.replace("device_", "")),
      details.bursts_used && h("small", ` ${count(details.bursts_used, "burst")}${details.forced ? ", forced" : ""}`),
    ],
  },
  { title: "Key", cell: (event) => event.actor },
];

export function devicePage({ id, signal }) {
  const [state, actions, summary, templates, changes] = [h("span"), h(".actions"), h("div"), h("div"), h("div")];
  const [body, alarms] = [h("div", loading()), h("div")];
  const trouble = poll(signal, 2, refresh);
  let latest, own, history;

  const pairs = async () => {
    const own = pairsOf(await checkGallery()).filter((pair) => [pair.device_id, pair.passes_as].includes(id));
    return lookAlikes(own, "It is in no pair that the check found. In a large fleet, only some devices are tried.");
  };

  async function refresh(stop) {
    const device =
      isDeviceId(id) &&
      (await get(devicePath(id), {}, stop).catch((error) => {
        if (![404, 422].includes(error.status)) throw error;
      }));
    if (!device) {
      latest = null;
      [state, actions, alarms].forEach((box) => fill(box));
      return fill(
        body,
        card(
          null,
          empty(
            "This device is not enrolled",
            "It may have been deleted. ",
            isDeviceId(id) && verdictsLink({ device_id: id }),
          ),
        ),
      );
    }
    // An id may have been another radio's, whose events outlast it.
    if (own?.received_since !== device.created) {
      own = { device_id: id, received_since: device.created };
      [history, latest] = [historyCard(own, signal), null];
    }
    const [{ events }, { incidents }] = await Promise.all([
      get("events", { ...own, kind: "audit", limit: 50 }, stop),
      get("incidents", { device_id: id, state: "unresolved" }, stop),
      history.refresh(stop),
    ]);
    if (!latest) {
      const rest = h(".columns", card("Look-alikes", later(pairs)), card("Changes", changes));
      fill(body, card(null, summary), history, card("Enrolment", templates), rest);
    }
    fill(summary, describe(device));
    // The rest is redrawn only after a change, so that a dialog can give focus back to its button.
    const version = JSON.stringify([events[0], device.state, device.bursts, incidents.map((one) => one.change)]);
    if (version === latest) return;
    latest = version;
    fill(alarms, incidents.map(alarm));
    fill(state, badge(STATES[device.state]));
    fill(actions, deviceActions(device, trouble.restart));
    fill(templates, table("Templates", TEMPLATE_COLUMNS, device.templates));
    fill(changes, h(".limited", table("Changes", CHANGE_COLUMNS, events)));
  }

  return [h(".heading", h(".actions", h("h1", id), state, trouble.status), actions), trouble, alarms, body];
}

const alarm = (incident) =>
  h(
    `p.alert.${KINDS[incident.kind].tone}`,
    `${KINDS[incident.kind].says(incident)}. `,
    h("a", { href: incidentAddress(incident.id) }, "See the incident"),
  );

const verdictsLink = (filter) =>
  h("a", { href: `#/verdicts${queryOf(filter)}`, "data-key": "verdicts" }, "See its verdicts");

const labelList = (labels) =>
  facts(Object.fromEntries(Object.entries(labels).map(([name, value]) => [name, value || "–"])));

const describe = (device) =>
  h(
    ".columns",
    facts({
      "Last seen": since(device.last_seen),
      "Last score": score(device.last_score),
      "Carrier drift": offset(device.cfo_drift_hz),
      Enrolled: moment(device.created),
      Addresses: device.addresses?.join(", "),
      Reference: device.reference && "Receivers' drift is tracked from its bursts",
    }),
    h("div", Object.keys(device.labels).length ? labelList(device.labels) : h("span.quiet", "No labels")),
  );

/** Offsets mean something only within one protocol and receiver, so one of those is shown at a time. */
function historyCard(filter, signal) {
  const feed = new Feed(filter);
  const series = Object.values(DECISIONS);
  const offsets = timeChart("Carrier offset over time", signal, { series, write: offset });
  const scores = timeChart("Score over time", signal, { series, ...SCORE_AXIS });
  const charts = h(".columns", h("div", h("h2", "Carrier offset"), offsets), h("div", h("h2", "Score"), scores));
  const [content, picker, caption] = [h("div"), h("span", { onchange: draw }), h("span")];
  const placeOf = ({ details }) => `${protocol(details.protocol)} · ${details.receiver}`;

  function draw() {
    const place = picker.firstChild.value;
    const events = feed.events.filter((event) => placeOf(event) === place);
    const points = (value) =>
      events.map((event) => ({
        time: event.time,
        value: value(event),
        series: series.indexOf(DECISIONS[event.verdict.decision]),
      }));
    offsets.show(points((event) => burstsOf(event).cfo_hz));
    scores.show(points(scoreOf));
    caption.textContent = `The latest ${count(events.length, "verdict")} that named or claimed it. `;
  }

  const box = card(null, content);
  box.refresh = async (stop) => {
    if (!(await feed.refresh(stop))) return;
    if (!feed.events.length)
      return fill(content, empty("Not heard yet", "Its carrier offset and score will be plotted here."));
    const places = [...new Set(feed.events.map(placeOf))].sort();
    if (picker.textContent !== places.join("")) {
      fill(
        picker,
        select("place", Object.fromEntries(places.map((place) => [place, place])), picker.firstChild?.value),
      );
      picker.firstChild.ariaLabel = "Protocol and receiver";
    }
    if (!content.contains(charts)) fill(content, charts, h(".spread", note(caption, verdictsLink(filter)), picker));
    draw();
  };
  return box;
}

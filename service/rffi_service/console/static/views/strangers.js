// Unknown transmitters that were heard again and again.

import { call, getSlowly } from "../api.js";
import { ask, override } from "../dialogs.js";
import { fill, h } from "../dom.js";
import { DEVICE_ID, addressFilter, filters, refusedFilter, remember } from "../filters.js";
import { count, decibels, moment, number, offset, score } from "../format.js";
import {
  badge,
  button,
  card,
  deviceAddress,
  deviceLink,
  empty,
  field,
  heading,
  loading,
  note,
  since,
  table,
} from "../parts.js";
import { poll } from "../polling.js";
import { steadyList } from "../steady.js";
import { contextName } from "./look-alikes.js";

const MOST_ROWS = 200;

/** A bar from the first time that a stranger was heard to the last, on a line from `start` until now. */
function span({ first_seen, last_seen }, start) {
  const share = (time) => Math.min(100, (100 * (Date.parse(time) - start)) / (Date.now() - start));
  const bar = h("i");
  Object.assign(bar.style, { left: `${share(first_seen)}%`, right: `${100 - share(last_seen)}%` });
  return h("span.span", { title: `${moment(first_seen)} to ${moment(last_seen)}` }, bar);
}

/** An enrolled device's own rejected bursts form a group too, which scores above zero against it. */
const remarks = ({ spoofs, nearest }) => [
  spoofs.map((id) => h(".tally", badge({ name: "Poses as", tone: "bad" }), " ", deviceLink(id))),
  nearest?.score > 0 &&
    h(
      ".tally",
      [badge({ name: "Resembles", tone: "unsure" }), " ", deviceLink(nearest.device_id)],
      h("small", ` score ${score(nearest.score)}`),
    ),
];

function enrol(stranger) {
  const id = h("input", { required: true, placeholder: "door-7", ...DEVICE_ID });
  const force = override("Enrol it anyway. One radio may then be accepted as another.");
  const send = async (force) => {
    const device_id = id.value.trim();
    await call("POST", `strangers/${stranger.id}/enroll`, { json: { device_id, force } });
    location.hash = deviceAddress(device_id);
  };
  const body = [
    h("p", `Do this only if the radio is yours. It is enrolled from its ${count(stranger.bursts, "stored burst")}.`),
    stranger.spoofs.length > 0 && h("p.alert.bad", `It has used the address of ${stranger.spoofs.join(", ")}.`),
    field("Device id", id),
    force,
  ];
  ask(`Enrol stranger ${stranger.id}?`, body, "Enrol", () => force.guard(send), "primary");
}

function strangersTable(strangers) {
  const start = Math.min(...strangers.map((stranger) => Date.parse(stranger.first_seen)));
  const columns = [
    {
      title: "Radio",
      cell: (one) => [h("strong", `Stranger ${one.id}`), h("small.labels", contextName(one))],
    },
    { title: "Addresses", cell: (one) => [h("div", one.addresses.join(", ") || "–"), remarks(one)] },
    { title: "Bursts", kind: "number", cell: (one) => number(one.bursts) },
    { title: "Carrier offset", kind: "number", cell: (one) => offset(one.cfo_hz) },
    { title: "SNR", kind: "number", cell: (one) => decibels(one.snr_db) },
    { title: "First heard", kind: "number", cell: (one) => since(one.first_seen) },
    { title: "Present, until now", cell: (one) => span(one, start) },
    { title: "Last heard", kind: "tight", cell: (one) => since(one.last_seen) },
    { title: "", cell: (one) => h("button", { onclick: () => enrol(one), "data-key": one.id }, "Enrol…") },
  ];
  return table("Strangers", columns, strangers);
}

export function strangersPage({ query: { heard_at, cfo_hz, address }, signal }) {
  const [list, picked] = [steadyList(loading()), h("div")];
  const form = filters([addressFilter({ address })], widen);
  const trouble = poll(signal, 5, refresh);
  let burst = heard_at && { heard_at, cfo_hz };

  function widen() {
    burst = null;
    remember({ ...form.values(), heard_at: null, cfo_hz: null });
    fill(picked);
    list.show([], loading());
    trouble.restart();
  }

  function showAll() {
    form.elements.address.value = "";
    widen();
  }

  async function find(stop) {
    const load = async (more) => (await getSlowly("strangers", { ...form.values(), ...more }, stop)).strangers;
    if (!burst) return load();
    const senders = await load(burst);
    const text = senders.length
      ? `The radio that sent the burst of ${moment(heard_at)}.`
      : `The burst of ${moment(heard_at)} is in no group: it is a stray so far, or is not stored. These are other bursts.`;
    if (picked.firstChild?.firstChild.textContent !== text)
      fill(picked, h("p.alert.plain.spread", h("span", text), button("Show all strangers", showAll)));
    return senders.length ? senders : load();
  }

  async function refresh(stop) {
    let strangers;
    try {
      strangers = await find(stop);
    } catch (error) {
      return list.show([], refusedFilter(error));
    }
    const some = strangers.toSorted((a, b) => !a.spoofs.length - !b.spoofs.length).slice(0, MOST_ROWS);
    const none = empty(
      form.values().address ? "No stranger has used this address" : "No stranger keeps coming back",
      "A radio is listed once several of its bursts were rejected.",
    );
    list.offer(
      some.map((one) => one.id),
      some.length ? strangersTable(some) : none,
      strangers.length > MOST_ROWS && note(`The first ${MOST_ROWS} of ${number(strangers.length)}.`),
    );
  }

  const about = note(
    "From the latest stored bursts that no enrolment knows. ",
    "Groups are an estimate: one radio may be split in two, and two alike may be joined. ",
    "Each receiver lists a radio anew. One that resembles a device may be that device on a poor day.",
  );
  const title = heading(
    "Strangers",
    "Radios that match no enrolled device and keep coming back, grouped by fingerprint.",
    trouble.status,
  );
  return [title, trouble, card(null, form, picked, list, about)];
}

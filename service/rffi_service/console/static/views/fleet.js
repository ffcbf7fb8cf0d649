// The fleet. Every device is loaded, so that any order and filter is instant; only one page of them is drawn.

import { getSlowly } from "../api.js";
import { holding, loadDevices } from "../devices.js";
import { fill, h } from "../dom.js";
import { filters, namesOf, remember } from "../filters.js";
import { count, decibels, number, offset, score } from "../format.js";
import { checkGallery } from "../gallery.js";
import {
  badge,
  card,
  deviceLink,
  empty,
  field,
  heading,
  later,
  loading,
  select,
  since,
  table,
  tile,
} from "../parts.js";
import { poll } from "../polling.js";
import { steadyList } from "../steady.js";
import { STATES, quality } from "../words.js";
import { errorRates, lookAlikes, pairsOf } from "./look-alikes.js";
import { fingerprintMap } from "./map.js";

const ROWS = 12;
const DAY_MS = 86400e3;

const VIEWS = {
  "": { name: "All", keeps: () => true },
  ...Object.fromEntries(
    Object.entries(STATES).map(([code, state]) => [code, { ...state, keeps: (device) => device.state === code }]),
  ),
  silent: {
    name: "Not seen for a day",
    keeps: (device) => device.state === "active" && Date.now() - (device.seen || Date.parse(device.created)) > DAY_MS,
  },
};

/** `by` gives the value that a column sorts by. */
const COLUMNS = [
  {
    title: "Device",
    by: (device) => device.place,
    cell: (device) => [deviceLink(device.device_id), h("small.labels", device.about)],
  },
  {
    title: "State",
    by: (device) => device.state,
    cell: (device) => [badge(STATES[device.state]), device.reference && h("small", " reference")],
  },
  { title: "Protocol", by: (device) => device.protocols, cell: (device) => device.protocols },
  { title: "Last seen", kind: "tight", by: (device) => device.seen, cell: (device) => since(device.last_seen) },
  {
    title: "Last score",
    kind: "number",
    by: (device) => device.last_score ?? -Infinity,
    cell: (device) => score(device.last_score),
  },
  {
    title: "Carrier drift",
    kind: "number",
    by: (device) => Math.abs(device.cfo_drift_hz),
    cell: (device) => offset(device.cfo_drift_hz),
  },
  {
    title: "Enrolment",
    by: ({ worst }) => quality(worst).rank,
    cell: ({ worst }) => [
      badge(quality(worst)),
      h("small.labels", `${count(worst.bursts, "burst")}, ${decibels(worst.snr_db)}`),
    ],
  },
];

export function fleetPage({ query, signal }) {
  const [tiles, list, side, rates] = [h(".tiles"), steadyList(loading()), h("div"), h("div")];
  const form = filters(
    [
      field(
        "Search",
        h("input.wide", { type: "search", name: "search", value: query.search, placeholder: "Id, label or address" }),
      ),
      field("Show", select("show", namesOf(VIEWS), query.show)),
    ],
    () => devices && arrange(0),
  );
  const layout = h("div", card(null, form, list), side);
  let devices,
    matching,
    map,
    first = ROWS * (Math.max(1, Number.parseInt(query.page) || 1) - 1),
    order = {
      column: COLUMNS.find(({ title }) => title === query.sort) ?? COLUMNS[0],
      sign: query.order === "down" ? -1 : 1,
    };

  async function refresh() {
    devices = await loadDevices(signal);
    fill(
      tiles,
      Object.values(VIEWS).map(({ name, tone, keeps }) => tile(name, number(devices.filter(keeps).length), tone)),
    );
    arrange(first, list.offer);
    layout.classList.toggle("sided", devices.length > 0);
    if (devices.length && !side.firstChild) analyse();
  }

  function arrange(from, put) {
    const { search, show } = form.values();
    const [found, by, sign] = [holding(search), order.column.by, order.sign];
    matching = devices.filter((device) => VIEWS[show].keeps(device) && found(device));
    matching.sort((a, b) => sign * ((by(a) > by(b)) - (by(a) < by(b))));
    map?.show(matching);
    turnTo(from < matching.length ? from : 0, put);
  }

  function turnTo(from, put = list.show) {
    first = from;
    const sort = order.column === COLUMNS[0] ? null : order.column.title;
    remember({ sort, order: order.sign < 0 ? "down" : null, page: first ? first / ROWS + 1 : null });
    if (!devices.length)
      return put(
        [],
        empty(
          "No devices yet",
          "Enrol one with ",
          h("code", "rffi enroll"),
          ", or ",
          h("a", { href: "#/capture" }, "drop a capture"),
          ".",
        ),
      );
    if (!matching.length) return put([], empty("No device matches", "Try a shorter search, or show all."));
    const page = matching.slice(first, first + ROWS);
    const step = (text, to) => {
      const possible = to >= 0 && to < matching.length;
      return h(
        "button",
        { "data-key": text, "aria-disabled": String(!possible), onclick: () => possible && turnTo(to) },
        text,
      );
    };
    const place = h("span.quiet", `${number(first + 1)}–${number(first + page.length)} of ${number(matching.length)}`);
    const pager =
      matching.length > ROWS && h(".actions.pager", place, step("Previous", first - ROWS), step("Next", first + ROWS));
    put(
      page.map((device) => device.device_id),
      table("Devices", COLUMNS.map(sortable), page),
      pager,
    );
  }

  function sortable(column) {
    const sign = order.column === column ? order.sign : 0;
    const onclick = () => {
      order = { column, sign: -sign || 1 };
      arrange(0);
    };
    const title = h("button.link", { onclick, "data-key": column.title }, column.title);
    return { ...column, title, sort: { 1: "ascending", "-1": "descending" }[sign] };
  }

  function analyse() {
    const checks = checkGallery();
    const drawMap = async () => {
      const { maps } = await getSlowly("gallery/map", {}, signal);
      if (!maps.length) return empty("Nothing to map", "No device has a fingerprint under the active models.");
      map = fingerprintMap(maps, signal);
      map.show(matching);
      return map;
    };
    const pairs = async () => {
      const tried = (await checks).reduce((sum, check) => sum + check.devices, 0);
      return lookAlikes(pairsOf(await checks), `${count(tried, "device")} tried against the rest.`);
    };
    const waiting = "Trying each device against the others…";
    fill(side, card("Map of fingerprints", later(drawMap)), card("Look-alikes", later(pairs, waiting)));
    fill(
      rates,
      card(
        "Estimated error rates",
        later(async () => errorRates(await checks), waiting),
      ),
    );
  }

  const trouble = poll(signal, 5, refresh);
  return [heading("Fleet", "The enrolled devices.", trouble.status), trouble, tiles, layout, rates];
}

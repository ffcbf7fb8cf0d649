// The first page: the incidents, with one of them open beside the list.

import { get, queryOf } from "../api.js";
import { fill, h } from "../dom.js";
import { addressFilter, deviceFilter, filters, namesOf, refusedFilter } from "../filters.js";
import { count, number } from "../format.js";
import { INCIDENT_STATES, KINDS, urgency } from "../incident-words.js";
import { badge, button, card, empty, field, heading, incidentAddress, loading, note, select, since } from "../parts.js";
import { poll } from "../polling.js";
import { steadyList } from "../steady.js";
import { coverageTiles } from "./coverage.js";
import { incidentCard } from "./incident.js";
import { starterNotice } from "./starters.js";

const MOST = 1000;
const ROWS = 50;

export function incidentsPage({ id, query, signal }) {
  const [list, detail] = [steadyList(loading()), h(".detail")];
  const states = { "": "Unresolved", ...namesOf(INCIDENT_STATES), any: "Any" };
  const form = filters(
    [
      field("State", select("state", states, query.state)),
      field("Kind", select("kind", { "": "Any", ...namesOf(KINDS) }, query.kind)),
      deviceFilter(query),
      addressFilter(query),
    ],
    () => {
      list.show([], loading());
      open("");
    },
  );
  const layout = h(".triage", card(null, list), detail);
  const trouble = poll(signal, 2, refresh);
  let incidents = [],
    rows = ROWS,
    chosen,
    shown,
    showing;

  const addressOf = (number) => incidentAddress(number) + queryOf(form.values());

  /** The incident that is open stays open, whatever arrives meanwhile. */
  function choose(number) {
    showing?.abort();
    [chosen, showing] = [String(number), new AbortController()];
    shown = chosen && incidentCard(chosen, AbortSignal.any([signal, showing.signal]), trouble.restart);
    fill(detail, shown);
  }

  function open(number) {
    if (number) history.pushState(null, "", addressOf(number));
    else history.replaceState(null, "", addressOf(""));
    choose(number);
    trouble.restart();
  }

  async function refresh(stop) {
    const { state, ...wanted } = form.values();
    try {
      const query = { ...wanted, state: state === "any" ? "" : state || "unresolved", limit: MOST };
      ({ incidents } = await get("incidents", query, stop));
    } catch (error) {
      return list.show([], refusedFilter(error));
    }
    incidents.sort((a, b) => urgency(a) - urgency(b) || b.id - a.id);
    if (!chosen && incidents.length) choose(incidents[0].id);
    draw(list.offer);
    if (shown) await shown.refresh(stop);
  }

  function draw(put) {
    if (!incidents.length) return put([], nothing(Object.values(form.values()).some(Boolean)));
    const some = incidents.slice(0, rows);
    put(
      some.map((one) => one.id),
      h("ul.incidents.limited", { "aria-label": "Incidents" }, some.map(entry)),
      rows < incidents.length && button("Show more", showMore, "more"),
      incidents.length === MOST && note(`Only the newest ${number(MOST)} are listed. Narrow the filters for others.`),
    );
  }

  function showMore() {
    rows += 4 * ROWS;
    draw(list.show);
  }

  function entry(one) {
    const onclick = (event) => {
      if (event.ctrlKey || event.metaKey || event.shiftKey) return;
      event.preventDefault();
      for (const link of list.querySelectorAll("a")) link.ariaCurrent = link === event.currentTarget ? "true" : null;
      open(one.id);
      detail.scrollIntoView({ block: detail.offsetTop > list.offsetTop ? "start" : "nearest" });
    };
    const kind = KINDS[one.kind];
    const current = String(one.id) === chosen && "true";
    return h(
      "li",
      h(
        "a",
        { href: addressOf(one.id), onclick, "data-key": one.id, "aria-current": current },
        h(".spread", badge(kind), h("small", INCIDENT_STATES[one.state].name)),
        h("strong", kind.says(one)),
        h("small", "Began ", since(one.since), one.bursts > 0 && ` · ${count(one.bursts, "packet")}`),
      ),
    );
  }

  choose(id);
  layout.classList.toggle("linked", Boolean(id));
  return [
    heading(
      "Incidents",
      "What many packets together show: who is posing as whom, and what went quiet.",
      trouble.status,
    ),
    trouble,
    starterNotice(signal),
    h(".watch", coverageTiles(signal), form, layout),
  ];
}

const nothing = (filtered) =>
  filtered
    ? empty("No incident matches these filters", "New ones that do will appear here.")
    : empty(
        "No unresolved incidents",
        "They need enrolled devices, and sensors that run ",
        h("code", "rffi scan --decode"),
        ". ",
        h("a", { href: "#/coverage" }, "See what is protected"),
        ".",
      );

// Live verdicts.

import { SCORE_AXIS, timeChart } from "../charts.js";
import { fill, h } from "../dom.js";
import { Feed } from "../feed.js";
import { addressFilter, deviceFilter, filters, namesOf, refusedFilter } from "../filters.js";
import { count, number, percent } from "../format.js";
import { button, card, empty, failure, field, heading, loading, select, table, tile } from "../parts.js";
import { poll } from "../polling.js";
import { steadyList } from "../steady.js";
import { DECISIONS, REASONS } from "../words.js";
import { VERDICT_COLUMNS, scoreOf } from "./verdict.js";

const ROWS = 50;
const OLDER_ROWS = 250;

export function verdictsPage({ query, signal }) {
  const [tiles, list, caption] = [h(".tiles"), steadyList(), h("h2")];
  const scores = timeChart("Scores over time", signal, {
    series: Object.values(DECISIONS),
    height: 156,
    ...SCORE_AXIS,
  });
  const overview = h(".overview", { hidden: true }, tiles, card(null, caption, scores));
  const pause = button("", () => setPaused(!paused));
  const enrolled = { type: "checkbox", name: "received_since", value: query.received_since, checked: true };
  const form = filters(
    [
      field("Decision", select("decision", { "": "Any", ...namesOf(DECISIONS) }, query.decision)),
      field("Reason", select("reason", { "": "Any", ...namesOf(REASONS) }, query.reason)),
      deviceFilter(query),
      addressFilter(query),
      query.received_since && h("label.tick", h("input", enrolled), "Only since it was enrolled"),
    ],
    follow,
  );
  const trouble = poll(signal, 1, refresh);
  let feed, rows, paused;

  async function refresh(stop) {
    try {
      if (await feed.refresh(stop)) draw(list.offer);
    } catch (error) {
      list.show([], refusedFilter(error));
      overview.hidden = true;
    }
  }

  function follow() {
    feed = new Feed(form.values());
    list.show([], loading());
    overview.classList.add("blank");
    setPaused(false);
  }

  function setPaused(value) {
    paused = value;
    if (paused) trouble.pause();
    else trouble.restart();
    if (!paused) rows = ROWS;
    pause.textContent = paused ? "Resume" : "Pause";
  }

  async function showOlder({ currentTarget }) {
    const asked = feed;
    setPaused(true);
    rows += OLDER_ROWS;
    try {
      if (rows > feed.events.length && feed.hasOlder) await feed.loadOlder(signal);
      if (feed === asked) draw(list.show);
    } catch (error) {
      currentTarget.after(failure(error));
    }
  }

  function draw(put) {
    const { events } = feed;
    overview.hidden = !events.length;
    overview.classList.remove("blank");
    if (!events.length) return put([], nothing(Object.values(form.values()).some(Boolean)));
    const codes = Object.keys(DECISIONS);
    const totals = codes.map((code) => events.filter(({ verdict }) => verdict.decision === code).length);
    fill(
      tiles,
      Object.values(DECISIONS).map(({ name, tone }, at) =>
        tile(name, number(totals[at]), tone, percent(totals[at] / events.length)),
      ),
    );
    caption.textContent = `Scores of the latest ${count(events.length, "verdict")}`;
    scores.show(
      events.map((event) => ({
        time: event.time,
        value: scoreOf(event),
        series: codes.indexOf(event.verdict.decision),
      })),
    );
    const older = button("Show older", showOlder, "more");
    older.dataset.key = "older";
    put(
      [events[0].id],
      table("Verdicts", VERDICT_COLUMNS, events.slice(0, rows)),
      (rows < events.length || feed.hasOlder) && older,
    );
  }

  // Rows must not move from under someone who is tabbing through them, or whose finger cannot hover.
  list.addEventListener("keyup", (event) => event.key === "Tab" && setPaused(true));
  list.addEventListener("pointerdown", (event) => event.pointerType === "touch" && setPaused(true));
  follow();
  return [
    heading("Verdicts", "Who was heard, newest first. Only Accepted authenticates.", trouble.status, pause),
    trouble,
    overview,
    card(null, form, list),
  ];
}

const nothing = (filtered) =>
  filtered
    ? empty("No verdict matches these filters", "New ones that do will appear here.")
    : empty(
        "No verdicts yet",
        "Send samples with ",
        h("code", "rffi scan"),
        ", or ",
        h("a", { href: "#/capture" }, "drop a capture"),
        ".",
      );

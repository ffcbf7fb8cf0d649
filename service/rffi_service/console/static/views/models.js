// The models in use, what they scored on held-out bursts, and how fast the service answers.

import { get } from "../api.js";
import { timeChart } from "../charts.js";
import { fill, h } from "../dom.js";
import { count, duration, moment, number, percent, protocol } from "../format.js";
import { histogram } from "../metrics.js";
import { badge, card, empty, facts, heading, loading, note, table } from "../parts.js";
import { poll } from "../polling.js";
import { spaced, withCode } from "../problems.js";
import { starterAdvice } from "./starters.js";

const FIGURES = {
  genuine_accepted: "Accepted as the right device",
  genuine_misnamed: "Accepted as another device",
  strangers_accepted: "Strangers accepted",
  retuned_accepted: "Strangers accepted after copying a carrier offset",
  eer: "Equal error rate",
  retuned_eer: "Equal error rate, with copied offsets",
  rank1: "Right device ranked first",
  accuracy: "Accuracy of the network alone",
  calibration_error: "Error of the stated confidence",
};
const PROCESSORS = { cpu: "CPU", cuda: "GPU (CUDA)" };
const STAGES = { front_end: "finding bursts", network: "network", match: "matching" };
const ENDPOINTS = ["/identify", "/verify", "/scan", "/enroll"];
const MOST_POINTS = 300;

const bound = (seconds) => (seconds === Infinity ? "over a minute" : `≤ ${duration(seconds)}`);
const LATENCY_COLUMNS = [
  { title: "Call", cell: ({ endpoint }) => h("code", endpoint) },
  { title: "Answered", kind: "number", cell: ({ times }) => number(times.count) },
  { title: "Mean", kind: "number", cell: ({ times }) => duration(times.mean, 2) },
  { title: "Half in", kind: "number", cell: ({ times }) => bound(times.within(0.5)) },
  { title: "99% in", kind: "number", cell: ({ times }) => bound(times.within(0.99)) },
];

export function modelsPage({ signal }) {
  const [active, others, calls, stages] = [h(".columns", loading()), h("div"), h("div"), h("div")];
  const advice = h("div");
  const recent = timeChart("Mean time of a verdict", signal, {
    series: [{ name: "Mean", tone: "accent" }],
    write: (seconds) => duration(seconds, 2),
    scale: { range: (_, __, high) => [0, 1.2 * high || 1e-3] },
  });
  const plot = h("div", { hidden: true }, h("h2", "Mean of /identify and /verify, since this page opened"), recent);
  let points = [],
    before,
    listed,
    models = [];

  async function refreshModels() {
    ({ models } = await get("models", {}, signal));
    if (listed === JSON.stringify(models)) return;
    listed = JSON.stringify(models);
    fill(advice, starterAdvice(models));
    fill(active, models.filter((model) => model.active).map(modelCard));
    fill(others, storeCard(models.filter((model) => !model.active)));
  }

  async function refreshLatency() {
    const text = await get("metrics", {}, signal);
    const rows = ENDPOINTS.map((endpoint) => ({
      endpoint,
      times: histogram(text, "rffi_request_seconds", { endpoint, status: 200 }),
    }));
    const used = rows.filter((row) => row.times);
    fill(
      calls,
      used.length
        ? table("Latency", LATENCY_COLUMNS, used)
        : empty("Nothing timed yet", "Latency appears with the first call that sends samples."),
    );
    fill(
      stages,
      models.filter((model) => model.active).map((model) => stageTimes(text, model.protocol)),
    );
    const total = (name) => rows.slice(0, 2).reduce((sum, { times }) => sum + (times?.[name] ?? 0), 0);
    const now = { count: total("count"), sum: total("sum") };
    if (now.count > before?.count) {
      points = [
        ...points.slice(-MOST_POINTS),
        { time: Date.now(), value: (now.sum - before.sum) / (now.count - before.count), series: 0 },
      ];
      plot.hidden = false;
      recent.show(points);
    }
    before = now;
  }

  const refresh = () => refreshModels().then(refreshLatency);
  const scope = note("Inside the service, on the machine that answered, since it started.");
  const latency = card(null, h(".columns", h("div", h("h2", "Latency"), calls, stages, scope), plot));
  const trouble = poll(signal, 2, refresh);
  return [
    heading("Models", "What makes a fingerprint of a burst.", trouble.status),
    trouble,
    advice,
    active,
    latency,
    others,
  ];
}

function stageTimes(text, name) {
  const parts = Object.entries(STAGES).flatMap(([stage, words]) => {
    const times = histogram(text, "rffi_stage_seconds", { protocol: name, stage });
    return times ? [`${words} ${duration(times.mean, 2)}`] : [];
  });
  return parts.length > 0 && note(`${protocol(name)}, mean of a batch: ${parts.join(", ")}.`);
}

function modelCard({ name, provider, manifest, error, ...model }) {
  const title = h(
    ".spread",
    h("h2", `${protocol(model.protocol)} · ${name}`),
    badge({
      name: provider ? `Runs on ${PROCESSORS[provider] ?? provider}` : "Not loaded yet",
      tone: provider ? "accent" : "unsure",
    }),
  );
  if (error) return card(null, title, h("p.alert.bad", withCode(error)));
  const {
    data,
    held_out: { figures, split, notes },
  } = manifest;
  const names = [...new Set([...Object.keys(FIGURES), ...Object.keys(figures)])].filter((figure) => figure in figures);
  const columns = [
    {
      title: `Held-out figures${data.source === "simulated" ? " (simulated)" : ""}`,
      cell: (figure) => FIGURES[figure] ?? spaced(figure),
    },
    { title: "Share", kind: "number", cell: (figure) => percent(figures[figure]) },
  ];
  return card(
    null,
    title,
    facts({
      "Trained on": `${data.source}: ${count(data.devices, "device")}, ${count(data.days, "day")}, ${count(data.bursts, "burst")}`,
      Recipe: manifest.recipe.name,
      Made: moment(manifest.created),
      "Held out": split,
    }),
    names.length
      ? [table(`Figures of ${name}`, columns, names), note(withCode(notes.join(" ")))]
      : empty("No held-out figures", "This model was published without any."),
  );
}

function storeCard(models) {
  const figure = (name) => ({
    title: FIGURES[name],
    kind: "number",
    cell: ({ manifest }) => percent(manifest?.held_out.figures[name]),
  });
  const columns = [
    { title: "Model", cell: (model) => model.name },
    { title: "Made", cell: ({ manifest, error }) => (error ? withCode(error) : moment(manifest.created)) },
    { title: "Trained on", cell: ({ manifest }) => manifest?.data.source },
    ...["genuine_accepted", "strangers_accepted"].map(figure),
  ];
  const how = note(
    "Switch with ",
    h("code", "rffi models promote NAME"),
    ". Figures from different data do not compare.",
  );
  return models.length > 0 && card("Also in the store", table("Other models", columns, models), how);
}

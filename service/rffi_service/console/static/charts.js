// uPlot, sized to its box and coloured by the style sheet.

import { h } from "./dom.js";
import { moment } from "./format.js";

const styled = (name) => getComputedStyle(document.documentElement).getPropertyValue(name);
export const colour = (name) => styled(`--${name}`);

export const font = (size) => `${size}px ${styled("font-family")}`;

export const axis = (more) => ({
  stroke: () => colour("quiet"),
  font: font(12),
  grid: { stroke: () => colour("line"), width: 1 },
  ticks: { show: false },
  ...more,
});

/** Return a box that holds a plot, as `.plot`, until `signal` aborts. */
export function chart(label, signal, options, data) {
  const box = h(".chart", { role: "img", "aria-label": label });
  const plot = (box.plot = new uPlot({ width: 600, legend: { show: false }, ...options }, data, box));
  const observer = new ResizeObserver(() => {
    if (box.clientWidth && box.clientWidth !== plot.width)
      plot.setSize({ width: box.clientWidth, height: plot.height });
  });
  observer.observe(box);
  signal.addEventListener("abort", () => {
    observer.disconnect();
    plot.destroy();
  });
  return box;
}

const TIME_TICKS = [
  [86400, "{MMM} {D}", null, null, null, null, null, null, 1],
  [60, "{HH}:{mm}", null, null, "{MMM} {D} {HH}:{mm}", null, null, null, 0],
  [1, "{HH}:{mm}:{ss}", null, null, null, null, null, null, 1],
  [0.001, ":{ss}.{fff}", null, null, null, null, null, null, 1],
];

/**
 * Dots over time. series: [{ name, tone }]; `write` gives a value as text.
 * The box's `show(points)` takes [{ time, value, series }], with `series` an index.
 */
export function timeChart(label, signal, { series, write, height = 170, scale = {}, ticks = {} }) {
  const dots = series.map(({ name, tone }) => ({
    label: name,
    stroke: () => colour(tone),
    paths: () => null,
    points: { show: true, size: 6, width: 0, fill: () => colour(tone) },
  }));
  const readout = h(".readout");
  const onCursor = ({ data, cursor: { idx } }) => {
    const at = data.findIndex((values, index) => index && values[idx] != null);
    readout.textContent =
      at < 0 ? "" : `${moment(1e3 * data[0][idx])} · ${series[at - 1].name} · ${write(data[at][idx])}`;
  };
  const options = {
    height,
    series: [{}, ...dots],
    scales: { x: { range: timeRange }, y: scale },
    axes: [
      axis({ space: 90, size: 28, values: TIME_TICKS }),
      axis({ size: 84, values: (_, at) => at.map((v) => (v == null ? "" : write(v))), ...ticks }),
    ],
    cursor: { y: false, drag: { x: false } },
    hooks: { setCursor: [onCursor] },
  };
  const box = chart(label, signal, options, [[], ...series.map(() => [])]);
  box.append(readout, legend(series));
  box.show = (points) => {
    const sorted = points
      .filter((point) => point.value != null)
      .map((point) => ({ ...point, x: new Date(point.time) / 1e3 }))
      .sort((a, b) => a.x - b.x);
    const columns = series.map((_, index) => sorted.map((point) => (point.series === index ? point.value : null)));
    box.plot.setData([sorted.map((point) => point.x), ...columns]);
  };
  return box;
}

/** All the points, and ten seconds at least. */
function timeRange({ data: [times] }) {
  if (!times.length) return [null, null];
  const [low, high] = [times[0], times.at(-1)];
  const margin = Math.max((high - low) / 100, (10 - (high - low)) / 2);
  return [low - margin, high + margin];
}

/** Scores crowd around zero and trail far below it, so their axis is linear near zero and logarithmic beyond. */
export const SCORE_AXIS = {
  write: (value) => String(Number(value.toFixed(1))),
  scale: { distr: 4, asinh: 10, range: (_, low, high) => [Math.min(1.3 * low, -5), Math.max(1.3 * high, 10)] },
  ticks: {
    size: 48,
    filter: (_, values) => values,
    splits: (_, __, low, high) =>
      [-1e4, -1e3, -100, -10, ...(high - low < 30 ? [-5, 0, 5] : [0]), 10, 100].filter(
        (value) => low <= value && value <= high,
      ),
  },
};

export const legend = (series) =>
  h(
    ".legend",
    series.map(({ name, tone }) => h(`span.dot.${tone}`, name)),
  );

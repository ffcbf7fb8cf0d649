// A capture's spectrogram, with a box on each burst. Zooming asks the service for a sharper picture.

import { axis, chart, font, legend } from "../charts.js";
import { fill, h } from "../dom.js";
import { decibels, duration, hertz, number, offset } from "../format.js";
import { button } from "../parts.js";

const SHADES = [
  [8, 8, 30],
  [50, 30, 110],
  [60, 90, 170],
  [120, 170, 215],
  [235, 245, 255],
];
const RANGE_LEVELS = { least: 40, most: 140 }; // half decibels
const BOX_COLOURS = { good: "#2fe08a", bad: "#ff5a4f", unsure: "#ffc23d", plain: "#ffffff" };
const MOST_NUMBERED = 40;
const FEWEST_SAMPLES = 256;

function paint({ levels, columns, rows }) {
  const bytes = Uint8Array.from(atob(levels), (letter) => letter.charCodeAt(0));
  const noise = bytes.toSorted()[Math.floor(0.8 * bytes.length)];
  const range = Math.min(Math.max(noise, RANGE_LEVELS.least), RANGE_LEVELS.most);
  const palette = Array.from({ length: 256 }, (_, level) => {
    const at = Math.max(0, 1 - level / range) * (SHADES.length - 1);
    const [low, high] = [SHADES[Math.floor(at)], SHADES[Math.ceil(at)]];
    return [...low.map((value, channel) => value + (high[channel] - value) * (at % 1)), 255];
  });
  const image = new ImageData(columns, rows);
  bytes.forEach((level, at) => image.data.set(palette[level], 4 * at));
  const canvas = h("canvas", { width: columns, height: rows });
  canvas.getContext("2d").putImageData(image, 0, 0);
  return canvas;
}

/**
 * `sharpen(first, count)` promises the spectrogram of those samples.
 * The box's `mark(marks)` takes a { tone, name, text } for each burst.
 */
export function spectrogram(inspection, sharpen, signal) {
  const { settings, bursts, bandwidth_hz: bandwidth, burst_samples: length, sample_count: total } = inspection;
  const [rate, centre] = [settings.sample_rate, settings.center_frequency ?? 0];
  const channel = settings.channel_frequency ?? centre;
  const whole = { ...inspection.spectrogram, image: paint(inspection.spectrogram) };
  const [status, key] = [h("span.quiet", { role: "status" }), h("div")];
  let close,
    wanted,
    current = -1,
    marks = [];

  const options = {
    height: 320,
    series: [{}, { paths: () => null, points: { show: false } }],
    scales: { x: { time: false }, y: { range: [centre - rate / 2, centre + rate / 2] } },
    axes: [
      axis({ space: 100, size: 28, values: (_, times) => times.map((time) => duration(time, 7)) }),
      axis({ size: 88, values: (_, values) => values.map((hz) => hertz(hz, 7)) }),
    ],
    cursor: { y: false, points: { show: false }, drag: { setScale: false }, bind: { dblclick: () => showAll } },
    hooks: { draw: [draw], setSelect: [dragged] },
  };
  const box = chart(`Spectrogram with ${bursts.length} bursts marked`, signal, options, [
    [0, total / rate],
    [centre, centre],
  ]);

  function draw(plot) {
    const { ctx, bbox } = plot;
    const [x, y, px] = [
      (sample) => plot.valToPos(sample / rate, "x", true),
      (hz) => plot.valToPos(hz, "y", true),
      uPlot.pxRatio,
    ];
    ctx.save();
    ctx.beginPath();
    ctx.rect(bbox.left, bbox.top, bbox.width, bbox.height);
    ctx.clip();
    for (const { image, first_sample: first, sample_count: count } of [whole, close].filter(Boolean)) {
      ctx.drawImage(image, x(first), bbox.top, x(first + count) - x(first), bbox.height);
    }
    const visible = [...bursts.entries()].filter(
      ([, { start_sample }]) => x(start_sample + length) > bbox.left && x(start_sample) < bbox.left + bbox.width,
    );
    Object.assign(ctx, { font: font(12 * px), textAlign: "left", textBaseline: "bottom" });
    for (const [index, { start_sample, cfo_hz }] of visible) {
      const top = Math.max(y(channel + cfo_hz + bandwidth / 2) - 4 * px, bbox.top + 18 * px);
      const bottom = Math.min(y(channel + cfo_hz - bandwidth / 2) + 4 * px, bbox.top + bbox.height - 2 * px);
      const [left, width] = [x(start_sample), Math.max(x(start_sample + length) - x(start_sample), px)];
      ctx.strokeStyle = ctx.fillStyle = BOX_COLOURS[marks[index]?.tone ?? "plain"];
      ctx.lineWidth = 1.5 * px;
      // Hundreds of boxes would hide the picture, so they shrink to a strip above it.
      if (visible.length > MOST_NUMBERED) ctx.fillRect(left, top - 10 * px, width, 8 * px);
      else {
        ctx.strokeRect(left, top, width, bottom - top);
        ctx.fillText(index + 1, Math.max(left, bbox.left), top - 2 * px);
      }
    }
    ctx.restore();
  }

  function dragged(plot) {
    const { left, width } = plot.select;
    if (width < 4) return;
    plot.setSelect({ width: 0, height: 0 }, false);
    zoom(plot.posToVal(left, "x") * rate, plot.posToVal(left + width, "x") * rate);
  }

  async function zoom(from, to) {
    const first = Math.max(0, Math.min(Math.floor(from), total - FEWEST_SAMPLES));
    const count = Math.min(Math.max(Math.ceil(to) - first, FEWEST_SAMPLES), total - first);
    box.plot.setScale("x", { min: first / rate, max: (first + count) / rate });
    // Each picture costs an upload, so only the last of several quick zooms is fetched.
    const asked = (wanted = {});
    await new Promise((resume) => setTimeout(resume, 200));
    if (asked !== wanted || count === total) return;
    const picture = await sharpen(first, count);
    if (asked !== wanted || !picture) return;
    close = { ...picture, image: paint(picture) };
    box.plot.redraw(false);
  }

  function showAll() {
    [current, close, status.textContent] = [-1, null, ""];
    zoom(0, total);
  }

  function step(by) {
    current = (Math.max(current, by < 0 ? 0 : -1) + by + bursts.length) % bursts.length;
    const { start_sample, snr_db, cfo_hz } = bursts[current];
    status.textContent = `Burst ${number(current + 1)} of ${number(bursts.length)}: ${decibels(snr_db)}, ${offset(cfo_hz)}. ${marks[current].text}.`;
    zoom(start_sample - length / 2, start_sample + 2.5 * length);
  }

  const steps = bursts.length > 0 && [button("Previous burst", () => step(-1)), button("Next burst", () => step(1))];
  const all = h(
    "div",
    box,
    key,
    h(
      ".spread",
      h(".actions", steps, button("Whole capture", showAll), status),
      h("small", "Brighter is stronger. Drag across the picture to zoom"),
    ),
  );
  all.mark = (given) => {
    marks = given;
    fill(key, legend([...new Map(marks.map((mark) => [mark.tone, mark])).values()]));
    status.textContent = "";
    box.plot.redraw(false);
  };
  return all;
}

// Numbers and times as text.

import { findProtocol } from "./protocols.js";

const NONE = "–";
const whole = new Intl.NumberFormat("en");
const day = new Intl.DateTimeFormat(undefined, { dateStyle: "medium" });
const hour = new Intl.DateTimeFormat(undefined, { timeStyle: "medium", hourCycle: "h23" });
const relative = new Intl.RelativeTimeFormat("en", { style: "short" });

const orNone =
  (write) =>
  (value, ...more) =>
    value == null ? NONE : write(value, ...more);
const scaled = (value, units) => units.find(([size]) => Math.abs(value) >= size) ?? units.at(-1);
const trimmed = (value, digits) => Number(value.toPrecision(digits));

export const median = (values) => values.toSorted((a, b) => a - b)[values.length >> 1];

export const protocol = (name) => findProtocol(name).label;
export const number = (value) => whole.format(value);
export const count = (value, noun) => `${number(value)} ${noun}${value === 1 ? "" : "s"}`;
export const score = orNone((value) => value.toFixed(1));
export const decibels = orNone((value) => `${value.toFixed(0)} dB`);
/** A share that is nearly none or nearly all gets a second decimal. */
export const percent = orNone(
  (share) => `${(100 * share).toFixed(share % 1 && Math.abs(share - 0.5) > 0.49 ? 2 : 1)}%`,
);

export const hertz = orNone((value, digits = 4) => {
  const [size, unit] = scaled(value, [
    [1e9, "GHz"],
    [1e6, "MHz"],
    [1e3, "kHz"],
    [1, "Hz"],
  ]);
  return `${size === 1 ? Math.round(value) : trimmed(value / size, digits)} ${unit}`;
});

/** A value of one of a protocol's own settings. */
export const settingValue = ({ unit }, value) => (unit === "Hz" ? hertz(value) : `${value} ${unit}`.trim());

export const offset = orNone(
  (hz) => `${hz > 0 ? "+" : ""}${Math.abs(hz) < 1e3 ? hertz(hz) : `${(hz / 1e3).toFixed(2)} kHz`}`,
);

export const duration = orNone((seconds, digits = 3) => {
  const [size, unit] = scaled(trimmed(seconds, digits), [
    [1, "s"],
    [1e-3, "ms"],
    [1e-6, "µs"],
  ]);
  return seconds ? `${trimmed(seconds / size, digits)} ${unit}` : "0";
});

export const moment = (time) => `${day.format(new Date(time))} ${hour.format(new Date(time))}`;

/** The time of day, with the date unless it is today's. */
export const clock = (time) =>
  new Date(time).toDateString() === new Date().toDateString() ? hour.format(new Date(time)) : moment(time);

export function ago(time) {
  const seconds = Math.max(0, (Date.now() - new Date(time)) / 1e3);
  const [size, unit] = scaled(seconds, [
    [86400, "day"],
    [3600, "hour"],
    [60, "minute"],
    [1, "second"],
  ]);
  return seconds < 2 ? "just now" : relative.format(-Math.floor(seconds / size), unit);
}

// Reads latency from Prometheus's text format.

/** Sum the series of one histogram that have these labels. Return null if they hold no observation. */
export function histogram(text, name, labels) {
  const wanted = Object.entries(labels).map(([label, value]) => `${label}="${value}"`);
  const buckets = new Map();
  let sum = 0;
  for (const line of text.split("\n")) {
    if (!line.startsWith(name) || !wanted.every((label) => line.includes(label))) continue;
    const [value, bound] = [Number(line.slice(line.lastIndexOf(" "))), line.match(/[{,]le="([^"]+)"/)?.[1]];
    if (bound) buckets.set(bound, (buckets.get(bound) ?? 0) + value);
    else if (line.startsWith(`${name}_sum`)) sum += value;
  }
  const count = buckets.get("+Inf");
  if (!count) return null;
  // The bound of the first bucket that holds this share: a figure that the true quantile does not exceed.
  const within = (share) =>
    Math.min(...[...buckets].map(([bound, below]) => (below >= share * count && Number(bound)) || Infinity));
  return { count, sum, mean: sum / count, within };
}

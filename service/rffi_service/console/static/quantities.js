// Numbers as people type them. One that could be read in two ways is refused.

const FACTORS = { "": 1, k: 1e3, m: 1e6, g: 1e9 };
const TYPED = /^(\d[\d.,' _\u00a0\u202f]*|[.,]\d+)(e\+?\d+)?\s*([kmg]?)(?:hz|s\/s|sps)?$/i;

/** Return the value of "1,000,000", "1 000 000", "1e6", "2.4M" or "2,4 MHz"; or NaN, as for "868,100M". */
export function readQuantity(text) {
  const [, written, exponent = "", prefix] = text.trim().match(TYPED) ?? [];
  if (!written) return NaN;
  const digits = written.trim();
  // Three digits after a lone comma are thousands, unless a prefix makes a fraction as likely.
  const lone = /^\d{1,3},\d{3}$/.test(digits);
  if (lone && (prefix || exponent)) return NaN;
  const [, whole, separator, fraction = ""] = digits.match(/^(\d{1,3}(?:(\D)\d{3})(?:\2\d{3})*)([.,]\d+)?$/) ?? [];
  const grouped = whole && !fraction.startsWith(separator) && !/^\d+\.\d+$/.test(digits);
  const plain = grouped ? whole.replace(/\D/g, "") + fraction : digits;
  return Number((Number(plain.replace(",", ".") + exponent) * FACTORS[prefix.toLowerCase()]).toPrecision(12));
}

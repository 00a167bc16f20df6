// Figures and names for people. The names come with the page, so that they are the report's own.

import { clock, isClock } from "./numbers.js";

export const { families, solvers, types, scores } = JSON.parse(document.getElementById("words").textContent);

// English marks throughout, as in the report: beside it, a local "1.234" would be misread.
const LOCALE = "en-US";

/** To `digits` significant digits, but never rounding a whole part that is short enough to read. */
export function number(value, digits = 4) {
  const size = Math.abs(value);
  const notation = size >= 1e12 || (size > 0 && size < 1e-4) ? "scientific" : "standard";
  const whole = notation === "standard" && size >= 10 ** (digits - 1);
  const rounding = whole ? { maximumFractionDigits: 0 } : { maximumSignificantDigits: digits };
  return (value + 0)
    .toLocaleString(LOCALE, { notation, ...rounding })
    .replaceAll("-", "−")
    .toLowerCase();
}

export function withUnit(text, unit) {
  if (!unit) return text;
  if (/^[$£¥₹]$/.test(unit)) return text.replace(/^[-−]?/, (sign) => sign + unit);
  return unit === "%" ? `${text}%` : `${text} ${unit}`;
}

/** A value of a number column, in its unit and with enough digits to show a difference as small as `step`. */
export function amount(value, column, step) {
  if (isClock(column)) return clock(value, column);
  const needed = step > 0 && value ? Math.ceil(Math.log10(Math.abs(value) / step)) + 2 : 0;
  return withUnit(number(value, Math.min(Math.max(needed, 4), 10)), column.unit);
}

export const percent = (share) => `${number(100 * share, 3)}%`;

/** As the report writes a score: to a tenth of a percent, and never rounded up to all. */
function asShare(share) {
  const isNearlyAll = share > 0.999 && share < 1 - 1e-9;
  return `${number(isNearlyAll ? 99.9 : Math.round(1000 * share) / 10)}%`;
}

/** Each of the report's scores that `metrics` has, as `{key, name, write}`. */
export function scoresIn(metrics) {
  const present = scores.filter(({ key }) => key in metrics);
  return present.map(({ key, name, is_share }) => {
    const write = (value) => (typeof value === "number" ? (is_share ? asShare : number)(value) : "–");
    return { key, name, write };
  });
}

/** A model is never certain, so neither end is rounded to. */
export const chance = (share) =>
  share > 0.999 ? "> 99.9%" : share < 0.001 ? "< 0.1%" : `${(100 * share).toFixed(1)}%`;

export const counted = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;

export const moment = (iso) => new Date(iso).toLocaleString("en-GB", { dateStyle: "medium", timeStyle: "short" });

const DATE_PARTS = {
  d: "day",
  m: "month",
  b: "month",
  B: "month",
  Y: "year",
  y: "year",
  H: "hour",
  I: "hour",
  M: "minute",
  S: "second",
};

/** "%d/%m/%Y" as "day/month/year". */
export const dateFormat = (format) => format.replace(/%(\w)/g, (code, letter) => DATE_PARTS[letter] ?? code);

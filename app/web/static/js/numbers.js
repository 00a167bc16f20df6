// Numbers as people type them. A browser's own number field drops a mark that it does not expect, so 31,2 becomes 312.

const DECIMAL_MARK = (1.5).toLocaleString(navigator.language).includes(",") ? "," : ".";
const NUMBER = /^[-+]?(\d+[.,]?\d*|[.,]\d+)(e[-+]?\d+)?$/i;
const MAY_BE_THOUSANDS = /^[-+]?[1-9]\d{0,2}[.,]\d{3}$/;

/** Takes either decimal mark, and refuses what could be read two ways. */
export function readNumber(typed) {
  const text = typed.normalize("NFKC").replace("−", "-").trim();
  const value = Number(text.replace(",", "."));
  if (!NUMBER.test(text) || !Number.isFinite(value))
    throw new Error(`“${typed}” is not a number. Write it like 1234${DECIMAL_MARK}5, with no mark for thousands.`);
  if (MAY_BE_THOUSANDS.test(text) && !text.includes(DECIMAL_MARK)) {
    const [whole, fraction] = ["", DECIMAL_MARK].map((mark) => text.replace(/[.,]/, mark));
    throw new Error(`“${typed}” can be read in two ways. Write ${whole} or ${fraction}.`);
  }
  return value;
}

/** As the user would type it. */
export const typedNumber = (value) => String(value).replace(".", DECIMAL_MARK);

/** Whether a number column was written as times. Its values are then hours. */
export const isClock = ({ date_format, unit }) => Boolean(date_format) && unit === "hours";

/** As the column's own cells are written, and so as the API reads them. */
export function clock(hours, { date_format }) {
  const hasSeconds = date_format === "%M:%S";
  const seconds = hasSeconds ? Math.round(3600 * Math.abs(hours)) : 60 * Math.round(60 * Math.abs(hours));
  const parts = [Math.floor(seconds / 3600), Math.floor(seconds / 60) % 60, seconds % 60];
  const shown = hasSeconds ? parts.slice(parts[0] ? 0 : 1) : parts.slice(0, 2);
  const digits = shown.map((part, place) => String(part).padStart(place ? 2 : 1, "0"));
  return `${hours < 0 ? "-" : ""}${digits.join(":")}`;
}

// A form field for one of a model's columns, starting at its typical value.

import { element } from "./dom.js";
import { clock, isClock, readNumber, typedNumber } from "./numbers.js";
import { amount, counted } from "./words.js";

// A phone's keypad for decimals has no minus sign.
const numberInput = (value, isSigned) =>
  element("input", { value: typedNumber(value), inputmode: !isSigned && "decimal", autocomplete: "off" });

// Each gives a control, a hint, and how to turn the control's text into a cell.
const KINDS = {
  // The API gets a JSON number, which cannot be misread.
  number(column) {
    const { low, high, median } = column;
    const hint = `Seen from ${plain(low, column)} to ${plain(high, column)}`;
    if (isClock(column)) return { control: element("input", { value: clock(median, column) }), hint };
    return { control: numberInput(Number(median.toPrecision(12)), low < 0), hint, cell: readNumber };
  },
  date({ low, high, median }) {
    const timed = low.includes("T") || high.includes("T");
    const value = timed ? `${median}T00:00`.slice(0, 16) : median.slice(0, 10);
    const control = element("input", { type: timed ? "datetime-local" : "date", value });
    return { control, hint: `${low.slice(0, 10)} to ${high.slice(0, 10)}` };
  },
  category({ levels = [], level_count: count = 0, commonest }, place) {
    const options = levels.map((level) => new Option(level, level, level === commonest, level === commonest));
    if (levels.length === count) return { control: element("select", {}, options, new Option("(empty)", "")) };
    const control = element("input", { list: `levels-${place}`, value: commonest, autocomplete: "off" });
    return {
      control,
      hint: [`Type any of ${counted(count, "label")}`, element("datalist", { id: `levels-${place}` }, options)],
    };
  },
  text: () => ({ control: element("textarea", { rows: 4, placeholder: "Type some text" }) }),
};

/** Without a thousands mark where it could be a year. */
function plain(value, column) {
  const text = amount(value, column, column.high - column.low);
  return Math.abs(value) < 10_000 ? text.replace(",", "") : text;
}

export function field(column, place) {
  const { control, hint, cell = String } = KINDS[column.type](column, place);
  return labelled(column.name, control, hint, cell);
}

export function thresholdField({ threshold, positive }) {
  const hint = `Not a column: the answer is “${positive}” above this chance, here and for a file`;
  return labelled("Threshold", numberInput(threshold), hint, readNumber);
}

function labelled(name, control, hint, cell) {
  function read() {
    if (control.validity.badInput) throw new Error(`'${name}' is not a complete date yet.`);
    try {
      return control.value.trim() === "" ? null : cell(control.value);
    } catch (error) {
      throw new Error(`In '${name}', ${error.message}`);
    }
  }
  const parts = [element("bdi", {}, name), control, hint && element("small", {}, hint)];
  return { name, node: element("label", { class: "field" }, parts), read };
}

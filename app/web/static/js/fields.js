// A form field for one of a model's columns, starting at its typical value.

import { element } from "./dom.js";
import { counted, number } from "./words.js";

// Each gives a control, a hint, and how to turn the control's text into a cell.
const KINDS = {
  // The browser reads the user's own decimal mark, and the API gets a JSON number that cannot be misread.
  number: ({ low, high, median, unit }) => ({
    control: element("input", { type: "number", step: "any", value: Number(median.toPrecision(12)) }),
    hint: `Seen from ${plain(low)} to ${plain(high)} ${unit ?? ""}`,
    cell: Number,
  }),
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
const plain = (value) => (Math.abs(value) < 10_000 ? number(value).replace(",", "") : number(value));

export function field(column, place) {
  const { control, hint, cell = String } = KINDS[column.type](column, place);
  function read() {
    if (control.validity.badInput) throw new Error(`'${column.name}' is not a complete ${column.type} yet.`);
    return control.value === "" ? null : cell(control.value);
  }
  const node = element(
    "label",
    { class: "field" },
    element("bdi", {}, column.name),
    control,
    hint && element("small", {}, hint),
  );
  return { name: column.name, node, read };
}

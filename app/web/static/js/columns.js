// The preview: a row for each column of the file, with whatever the API said about it underneath.

import { ask } from "./dialog.js";
import { badge, element, quietButton } from "./dom.js";
import { notice, typeName } from "./notices.js";
import { clock, isClock } from "./numbers.js";
import { counted, types, withUnit } from "./words.js";

const FIRST_COLUMNS = 200; // a file may have 10,000, and a menu for each would freeze the page
const expanded = new WeakSet();

const ASKED_TYPES = {
  ordered: {
    title: "Ordered levels",
    text: "List the labels from lowest to highest. The model then fits one even step between neighbours.",
    label: "Labels, separated by commas",
    input: { required: true, placeholder: "small, medium, large" },
    parse: (text) => text.split(/[,，]/).map((label) => label.trim()),
    current: (type) => Array.isArray(type) && type.join(", "),
  },
  format: {
    title: "Date format",
    text: "%d stands for the day, %m for the month and %Y for the year.",
    label: "Format",
    input: { required: true, placeholder: "%d/%m/%Y" },
    parse: (text) => text,
    current: (type) => typeof type === "string" && type.includes("%") && type,
  },
};

/** One <tbody> a column. `remarks` are notices and errors; `on` has the callbacks `change`, `retype` and `fix`. */
export function columnRows(draft, remarks, on) {
  const about = Map.groupBy(remarks, (remark) => remark.column);
  const shown = draft.columns.filter(
    ({ name }, place) => place < FIRST_COLUMNS || expanded.has(draft) || about.has(name),
  );
  const bodies = shown.map((column, place) => {
    const own = about.get(column.name)?.map((remark) => notice(remark, (fix) => on.fix(fix, remark)));
    const below = own && wideRow("remarks", element("div", { class: "notices" }, own));
    return element("tbody", {}, row(draft, column, `column-${place}`, on), below);
  });
  if (shown.length === draft.columns.length) return bodies;
  const showAll = quietButton(`Show all ${counted(draft.columns.length, "column")}`, () => {
    expanded.add(draft);
    on.change();
  });
  return [...bodies, element("tbody", {}, wideRow(null, showAll))];
}

const wideRow = (kind, content) => element("tr", { class: kind }, element("td", { colspan: 4 }, content));

function row(draft, column, id, on) {
  const [role, used, empty] = [draft.roleOf(column), draft.isUsed(column), draft.isEmpty(column)];
  const onchange = (event) => {
    draft.setUsed(column, event.target.checked);
    on.change();
  };
  const tick = element("input", { type: "checkbox", id, checked: used, disabled: Boolean(role) || empty, onchange });
  const note = role ?? whyLeftOut(draft, column);
  const name = element("span", {}, column.name, " ", note && badge(note));
  const values = draft.inspection.preview.map((cells) => element("bdi", {}, cell(cells[column.name], column)));
  const gaps = empty ? "All empty" : column.missing ? counted(column.missing, "gap") : "No gaps";
  return element(
    "tr",
    { class: role ? "target" : !used && "unused" },
    element("th", { scope: "row" }, element("label", { class: "tick" }, tick, name)),
    element("td", {}, typeMenu(draft, column, `${id}-type`, on)),
    element("td", { class: column.missing && !empty ? "gaps some" : "gaps" }, gaps),
    element("td", { class: "values" }, !empty && values),
  );
}

/** Why a column starts unticked, if it does. */
function whyLeftOut(draft, column) {
  if (column.name === draft.options.cluster) return "clusters";
  if (column.identifier) return "identifier";
  return column.nearly_empty && !draft.isEmpty(column) && "nearly empty";
}

function cell(value, column) {
  if (typeof value !== "number") return (value ?? "–").slice(0, 60);
  if (isClock(column)) return clock(value, column);
  return withUnit(String(Number(value.toPrecision(15))), column.unit); // past 15 digits there is only rounding
}

function typeMenu(draft, column, id, on) {
  const chosen = draft.chosenType(column.name) ?? column.type;
  const options = Object.entries(types).map(([type, name]) => new Option(name, type, false, type === chosen));
  if (!Object.hasOwn(types, chosen) || Array.isArray(chosen))
    options.push(new Option(typeName(chosen), "", false, true));
  options.push(...Object.entries(ASKED_TYPES).map(([key, { title }]) => new Option(`${title}…`, key)));

  async function onchange({ target: { value } }) {
    const question = ASKED_TYPES[value];
    const input = question && { ...question.input, value: question.current(chosen) };
    const answer = question ? await ask({ ...question, input, action: "Apply" }) : value;
    if (answer) on.retype({ types: { [column.name]: question ? question.parse(answer) : answer } });
    else on.change();
  }
  return element("select", { id, "aria-label": `Read ${column.name} as`, onchange }, options);
}

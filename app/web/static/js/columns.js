// The preview: a row for each column of the file, with whatever the API said about it underneath.

import { ask } from "./dialog.js";
import { badge, element, quietButton } from "./dom.js";
import { notice, typeName } from "./notices.js";
import { counted, types } from "./words.js";

const FIRST_COLUMNS = 200; // a file may have 10,000, and a menu for each would freeze the page
const expanded = new WeakSet();

const ASKED_TYPES = {
  ordered: {
    title: "Ordered levels",
    text: "List the labels from lowest to highest. The model then fits one even step between neighbours.",
    label: "Labels, separated by commas",
    input: { required: true, placeholder: "small, medium, large" },
    parse: (text) => text.split(/[,，]/).map((label) => label.trim()),
  },
  format: {
    title: "Date format",
    text: "%d stands for the day, %m for the month and %Y for the year.",
    label: "Format",
    input: { required: true, placeholder: "%d/%m/%Y" },
    parse: (text) => text,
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
  const note = role ?? (column.name === draft.options.cluster ? "clusters" : column.identifier && "identifier");
  const name = element("span", {}, column.name, " ", note && badge(note));
  const values = draft.inspection.preview.map((cells) =>
    element("bdi", {}, String(cells[column.name] ?? "–").slice(0, 60)),
  );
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

function typeMenu(draft, column, id, on) {
  const chosen = draft.chosenType(column.name) ?? column.type;
  const options = Object.entries(types).map(([type, name]) => new Option(name, type, false, type === chosen));
  if (!Object.hasOwn(types, chosen) || Array.isArray(chosen))
    options.push(new Option(typeName(chosen), "", false, true));
  options.push(...Object.entries(ASKED_TYPES).map(([key, { title }]) => new Option(`${title}…`, key)));

  async function onchange({ target: { value } }) {
    const question = ASKED_TYPES[value];
    const answer = question ? await ask({ ...question, action: "Apply" }) : value;
    if (answer) on.retype({ types: { [column.name]: question ? question.parse(answer) : answer } });
    else on.change();
  }
  return element("select", { id, "aria-label": `Read ${column.name} as`, onchange }, options);
}

// Errors and notices, with a button for each change of options that the API says would settle them.

import { choiceOf, titleOf } from "./controls.js";
import { button, element } from "./dom.js";
import { reworded } from "./rewording.js";
import { counted, dateFormat, families, solvers, types } from "./words.js";

const ROW_CODES = ["missing_filled", "unseen_category", "extrapolation"];
const WORDINGS = {
  target: (name) => `Predict ${name}`,
  exclude: (names) => `Leave out ${names.join(", ")}`,
  family: (family) => `Use ${families[family].replace(/^./, (letter) => letter.toLowerCase())}`,
  solver: (solver) => `Use ${solvers[solver].toLowerCase()}`,
  reset: (options) => `Do without “${options.map((option) => titleOf(option) ?? option).join("”, “")}”`,
  positive: (label) => `Count “${label}” as yes`,
  sheet: (name) => `Use the sheet ${name}`,
  decimal: (mark) => `Read “${mark}” as the decimal mark`,
  missing_values: (codes) => missingValues(codes.at(-1)),
  missing: () => "Leave out rows with gaps",
  l2: (strength) => (strength === 0 ? "Fit with no penalty" : null),
  shape: () => "Use straight lines",
  header_row: (line) => `Take the column names from line ${line}`,
  standard_errors: (kind) => `Use ${kind} standard errors`,
  learning_rate: (rate) => `Use a learning rate of ${rate}`,
  types: (columns) =>
    `Read as ${Object.values(columns)
      .map((type) => typeName(type).toLowerCase())
      .join(", ")}`,
};
const AUTO_WORDINGS = { l2: "Let fitline choose a penalty", shape: "Find the best fit" };
const UNSET_WORDINGS = { costs: "Leave out the costs", learning_rate: "Let fitline choose the steps" };

/** A fix puts its own entry last: `none`, `-999`, or either after a column's name and `=`. */
function missingValues(entry) {
  const codes = entry.slice(entry.lastIndexOf("=") + 1);
  return codes === "none" ? "The values are real" : `Treat ${codes.replaceAll(",", ", ")} as a gap`;
}

export const typeName = (type) => (Array.isArray(type) ? type.join(" < ") : (types[type] ?? dateFormat(type)));

function wording([name, value]) {
  const title = titleOf(name) ?? name;
  if (value === null) return UNSET_WORDINGS[name] ?? `Clear “${title}”`;
  if (value === "auto") return AUTO_WORDINGS[name] ?? `Set “${title}” to Automatic`;
  return WORDINGS[name]?.(value) ?? `Set “${title}” to ${choiceOf(name, value)}`;
}

/** A fix that changes nothing is a second try, and its button says `retry`. */
export function fixButtons(fixes, onfix, retry = "Try again") {
  // What else the best fit needs goes without saying.
  const changes = (fix) => Object.entries(fix.shape === "auto" ? { shape: "auto" } : fix);
  const buttons = fixes.map((fix) => button(changes(fix).map(wording).join("; ") || retry, () => onfix(fix)));
  return buttons.length > 0 && element("div", { class: "actions" }, buttons);
}

/** `about` is a notice or an Error; both have a `message`. */
export function notice(about, onfix) {
  const failed = about instanceof Error;
  const fixes = about.fixes ?? (about.canRetry ? [{}] : []);
  const buttons = onfix && fixButtons(fixes, onfix, about.needsKey ? "Enter the key" : undefined);
  const tone = failed ? "error" : about.column || about.columns ? "warning" : "";
  const attributes = { class: `notice ${tone}`, role: failed && "alert" };
  return element("div", attributes, element("p", {}, reworded(about.message)), buttons);
}

/** Notices about the rows of a file. Those that a prediction gives are worded for a single row. */
export function rowNotices(notices, onfix) {
  const inRows = ({ code, count }) => (count && ROW_CODES.includes(code) ? `In ${counted(count, "row")}: ` : "");
  return notices.map((each) => notice({ ...each, message: inRows(each) + each.message }, onfix));
}

/** Many columns' notices that one and the same fix would settle, as a single notice about none in particular. */
export function merged(notices) {
  const groups = Map.groupBy(notices, (each) =>
    each.column && each.fixes ? JSON.stringify([each.code, each.fixes]) : each,
  );
  return [...groups.values()].flatMap(([first, ...others]) => {
    if (others.length < 2) return [first, ...others];
    const columns = others.map((other) => other.column);
    const listed = columns.length > 20 ? `${columns.length} more columns` : `'${columns.join("', '")}'`;
    return { message: `${first.message} The same goes for ${listed}.`, columns, fixes: first.fixes };
  });
}

/** A fix adds to the types, exclusions and resets so far, and replaces any other option. Null unsets one. */
export function withFix(options, fix) {
  const types = { ...options.types, ...fix.types };
  const joined = (list) => fix[list] && { [list]: [...new Set([...(options[list] ?? []), ...fix[list]])] };
  return { ...options, ...fix, ...joined("exclude"), ...joined("reset"), types };
}

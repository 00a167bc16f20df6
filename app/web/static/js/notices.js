// Errors and notices, with a button for each change of options that the API says would settle them.

import { choiceOf, titleOf } from "./controls.js";
import { button, element } from "./dom.js";
import { reworded } from "./rewording.js";
import { counted, dateFormat, families, types } from "./words.js";

const ROW_CODES = ["missing_filled", "unseen_category", "extrapolation"];
const WORDINGS = {
  target: (name) => `Predict ${name}`,
  exclude: (names) => `Leave out ${names.join(", ")}`,
  family: (family) => `Use ${families[family].replace(/^./, (letter) => letter.toLowerCase())}`,
  positive: (label) => `Count “${label}” as yes`,
  sheet: (name) => `Use the sheet ${name}`,
  decimal: (mark) => `Read “${mark}” as the decimal mark`,
  missing_values: (codes) => missingValues(codes.at(-1)),
  missing: () => "Leave out rows with gaps",
  l2: (strength) => (strength === 0 ? "Fit with no penalty" : "Let fitline choose a penalty"),
  shape: (shape) => (shape === "auto" ? "Find the best fit" : "Use straight lines"),
  header_row: (line) => `Take the column names from line ${line}`,
  costs: () => "Leave out the costs",
  standard_errors: (kind) => `Use ${kind} standard errors`,
  learning_rate: (rate) => (rate === null ? "Let fitline choose the steps" : `Use a learning rate of ${rate}`),
  types: (columns) =>
    `Read as ${Object.values(columns)
      .map((type) => typeName(type).toLowerCase())
      .join(", ")}`,
};

/** A fix puts its own entry last: `none`, `-999`, or either after a column's name and `=`. */
function missingValues(entry) {
  const codes = entry.slice(entry.lastIndexOf("=") + 1);
  return codes === "none" ? "The values are real" : `Treat ${codes.replaceAll(",", ", ")} as a gap`;
}

export const typeName = (type) => (Array.isArray(type) ? type.join(" < ") : (types[type] ?? dateFormat(type)));

function wording([name, value]) {
  if (WORDINGS[name]) return WORDINGS[name](value);
  const title = titleOf(name) ?? name;
  return value === null ? `Clear “${title}”` : `Set “${title}” to ${choiceOf(name, value)}`;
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
export function rowNotices(notices) {
  const inRows = ({ code, count }) => (count && ROW_CODES.includes(code) ? `In ${counted(count, "row")}: ` : "");
  return notices.map((each) => notice({ ...each, message: inRows(each) + each.message }));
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

/** A fix adds to the types and the exclusions so far, and replaces any other option. Null unsets one. */
export function withFix(options, fix) {
  const types = { ...options.types, ...fix.types };
  const exclude = fix.exclude && { exclude: [...new Set([...(options.exclude ?? []), ...fix.exclude])] };
  return { ...options, ...fix, ...exclude, types };
}

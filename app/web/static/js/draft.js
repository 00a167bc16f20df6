// A training that is being set up: a file, what /inspect said of it, and the options chosen so far. No DOM here.

import { withFix } from "./notices.js";

export const READING = ["sheet", "header_row", "decimal", "missing_values", "encoding", "delimiter"];
const NAMING_A_COLUMN = ["weights", "exposure", "cluster", "validate_by"];
const SPECIAL_ROLES = { weights: "row weights", exposure: "exposure" };
const DESCENT = ["gradient_descent", "sgd", "minibatch"];
const NO_COSTS = { false_positive: null, false_negative: null };

/** A choice about a column that the table lacks just now is not sent, and holds again if the column comes back. */
export class Draft {
  /**
   * Fields of POST /train, plus `log` and the two parts of `costs`.
   * `features` and `exclude` hold the columns that the user has ticked and unticked.
   */
  options;
  inspection = null;
  readWith = null; // the options that gave `inspection`
  problem = null;

  constructor(file, options = { types: {}, exclude: [], features: [] }) {
    this.file = file;
    this.options = options;
  }

  copy() {
    return Object.assign(new Draft(this.file), this, { options: structuredClone(this.options), problem: null });
  }

  get columns() {
    return this.inspection?.columns ?? [];
  }

  #has(name) {
    return this.columns.some((column) => column.name === name);
  }

  apply(fix) {
    // Another type can make an identifier of a column, or the reverse. Its tick must not follow.
    for (const column of this.columns.filter(({ name }) => Object.hasOwn(fix.types ?? {}, name))) {
      if (!this.roleOf(column) && !this.isEmpty(column)) this.setUsed(column, this.isUsed(column));
    }
    this.options = withFix(this.options, fix.costs === null ? { ...fix, ...NO_COSTS } : fix);
  }

  /** The fields for /inspect. */
  get reading() {
    const types = Object.entries(this.options.types).filter(([name]) => this.#has(name));
    const given = READING.map((name) => [name, this.options[name] ?? null]);
    return { ...Object.fromEntries(given), types: Object.fromEntries(types) };
  }

  get isRead() {
    return JSON.stringify(this.reading) === JSON.stringify(this.readWith);
  }

  /** Types go by names, so where those may change, the file is first read without them. */
  get nextReading() {
    const namesMayChange = READING.some((name) => this.reading[name] !== this.readWith?.[name]);
    return namesMayChange ? { ...this.reading, types: {} } : this.reading;
  }

  inspected(inspection, readWith) {
    const { columns } = inspection;
    const isRespelt = readWith.encoding !== this.readWith?.encoding && columns.length === this.columns.length;
    if (isRespelt) this.#rename(new Map(this.columns.map(({ name }, place) => [name, columns[place].name])));
    Object.assign(this, { inspection, readWith });
    this.options.target ??= this.#likeliestTarget();
  }

  /** Another encoding spells the same columns differently. */
  #rename(spellings) {
    const { options } = this;
    const renamed = (name) => spellings.get(name) ?? name;
    for (const list of ["exclude", "features"]) options[list] = options[list].map(renamed);
    for (const one of ["target", ...NAMING_A_COLUMN]) options[one] = renamed(options[one]);
    options.types = Object.fromEntries(Object.entries(options.types).map(([name, type]) => [renamed(name), type]));
  }

  #likeliestTarget() {
    const suits = ({ type, identifier, missing }) =>
      ["number", "category"].includes(type) && !identifier && 2 * missing <= this.inspection.rows.read;
    return (this.columns.findLast(suits) ?? this.columns.at(-1))?.name;
  }

  /** Curves need an exact solver and an intercept. */
  get mustBeStraight() {
    const { solver, learning_rate, intercept } = this.options;
    return DESCENT.includes(solver) || Boolean(learning_rate) || intercept === "false";
  }

  /** An option as it will be sent, which is what its control shows. */
  value(option) {
    const chosen = this.options[option] ?? null;
    if (option === "shape") return this.mustBeStraight ? "straight" : (chosen ?? "auto");
    if (option === "target") return this.#has(chosen) ? chosen : this.#likeliestTarget();
    return NAMING_A_COLUMN.includes(option) && !this.#has(chosen) ? null : chosen;
  }

  /** What a column does instead of being a feature, if anything. */
  roleOf({ name, type }) {
    if (name === this.value("target")) return "to predict";
    if (name === this.options.validate_by && type !== "date") return "groups";
    return Object.entries(SPECIAL_ROLES).find(([option]) => this.options[option] === name)?.[1];
  }

  isEmpty(column) {
    return column.missing === this.inspection.rows.read;
  }

  /** Whether a column is a feature only if it is named as one. */
  #needsNaming({ name, identifier, nearly_empty }) {
    return identifier || nearly_empty || name === this.options.cluster;
  }

  isUsed(column) {
    const { exclude, features } = this.options;
    if (exclude.includes(column.name) || this.isEmpty(column) || this.roleOf(column)) return false;
    return !this.#needsNaming(column) || features.includes(column.name);
  }

  setUsed({ name }, used) {
    const others = (list) => this.options[list].filter((other) => other !== name);
    this.options.exclude = used ? others("exclude") : [...others("exclude"), name];
    this.options.features = used ? [...others("features"), name] : others("features");
  }

  chosenType(name) {
    return Object.hasOwn(this.options.types, name) ? this.options.types[name] : null;
  }

  /** The fields to send. Naming the features is what keeps an identifier, and then all of them must be named. */
  get fields() {
    const { log, exclude, false_positive, false_negative, ...others } = this.options;
    const costs = Object.entries({ false_positive, false_negative }).filter(([, cost]) => cost);
    const used = this.columns.filter((column) => this.isUsed(column));
    const unticked = this.columns.filter((column) => exclude.includes(column.name) && !this.roleOf(column));
    const target = this.value("target");
    return {
      ...others,
      ...this.reading,
      ...Object.fromEntries(["shape", ...NAMING_A_COLUMN].map((option) => [option, this.value(option)])),
      costs: costs.length ? Object.fromEntries(costs) : null,
      target: log ? `log(${target})` : target,
      features: used.some((column) => this.#needsNaming(column)) ? used.map((column) => column.name) : [],
      exclude: unticked.map((column) => column.name),
    };
  }
}

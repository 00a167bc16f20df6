// A training that is being set up: a file, what /inspect said of it, and the options chosen so far. No DOM here.

import { withFix } from "./notices.js";

const SPECIAL_ROLES = { weights: "row weights", exposure: "exposure" };
const NO_COSTS = { false_positive: null, false_negative: null };

export class Draft {
  /**
   * Fields of POST /train, plus `log` and the two parts of `costs`. `features` holds only the identifiers and the
   * column of clusters, if the user wants them all the same.
   */
  options = { types: {}, exclude: [], features: [] };
  inspection = null;
  problem = null;

  constructor(file) {
    this.file = file;
  }

  get columns() {
    return this.inspection?.columns ?? [];
  }

  apply(fix) {
    this.options = withFix(this.options, fix.costs === null ? { ...fix, ...NO_COSTS } : fix);
  }

  /** Another sheet or header line gives other columns, and options must not go on naming the old ones. */
  inspected(inspection) {
    this.inspection = inspection;
    const names = new Set(this.columns.map((column) => column.name));
    const { options } = this;
    for (const list of ["exclude", "features"]) options[list] = options[list].filter((name) => names.has(name));
    for (const one of ["target", "weights", "exposure", "cluster", "validate_by"])
      if (!names.has(options[one])) options[one] = null;
    options.target ??= this.#likeliestTarget();
  }

  #likeliestTarget() {
    const suits = ({ type, identifier, missing }) =>
      ["number", "category"].includes(type) && !identifier && 2 * missing <= this.inspection.rows.read;
    return (this.columns.findLast(suits) ?? this.columns.at(-1))?.name;
  }

  /** What a column does instead of being a feature, if anything. */
  roleOf({ name, type }) {
    if (name === this.options.target) return "to predict";
    if (name === this.options.validate_by && type !== "date") return "groups";
    return Object.entries(SPECIAL_ROLES).find(([option]) => this.options[option] === name)?.[1];
  }

  isEmpty(column) {
    return column.missing === this.inspection.rows.read;
  }

  /** Whether a column is a feature only if it is named as one. */
  #needsNaming({ name, identifier }) {
    return identifier || name === this.options.cluster;
  }

  isUsed(column) {
    const { exclude, features } = this.options;
    if (this.roleOf(column) || this.isEmpty(column) || exclude.includes(column.name)) return false;
    return !this.#needsNaming(column) || features.includes(column.name);
  }

  setUsed(column, used) {
    const [name, needsNaming] = [column.name, this.#needsNaming(column)];
    const others = (list) => this.options[list].filter((other) => other !== name);
    this.options.exclude = used || needsNaming ? others("exclude") : [...others("exclude"), name];
    this.options.features = used && needsNaming ? [...others("features"), name] : others("features");
  }

  chosenType(name) {
    return Object.hasOwn(this.options.types, name) ? this.options.types[name] : null;
  }

  /** The fields to send. Naming the features is what keeps an identifier, and then all of them must be named. */
  get fields() {
    const { log, target, features, exclude, false_positive, false_negative, ...others } = this.options;
    const costs = Object.entries({ false_positive, false_negative }).filter(([, cost]) => cost);
    const used = this.columns.filter((column) => this.isUsed(column));
    return {
      ...others,
      costs: costs.length ? Object.fromEntries(costs) : null,
      target: log && target ? `log(${target})` : target,
      features: used.some((column) => this.#needsNaming(column)) ? used.map((column) => column.name) : [],
      exclude: exclude.filter((name) => name !== target),
    };
  }
}

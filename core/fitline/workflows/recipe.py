"""The options of a retraining: a model's own, less those that the caller's overrides leave no room for."""

from collections.abc import Container
from dataclasses import dataclass
from functools import partial
from itertools import combinations, compress
from typing import Any

from fitline.data import names
from fitline.data.table import Column, Table
from fitline.errors import InvalidOption, UnknownColumn
from fitline.features.formulas import parse, split_terms
from fitline.features.levels import merge_cases
from fitline.model.file import Model
from fitline.model.retraining import RetrainOptions, names_in, stored_options
from fitline.notices import Notice, listing
from fitline.options import TrainOptions
from fitline.prepare.target_column import named_target
from fitline.read.sources.needed import needed_columns

OF_THE_FILE = ("encoding", "delimiter", "decimal", "sheet", "header_row")  # the next file may have another form

_OF_TWO_CLASSES = ("positive", "threshold", "costs")
_OF_THE_TARGET = ("family", "power", "exposure", *_OF_TWO_CLASSES)
_OF_ONE_COLUMN = ("weights", "exposure", "cluster", "validate_by")
# Those that another option can rule out, the slightest first. The family never gives way: it is what the model is.
_MAY_GIVE_WAY = (
    *("learning_rate", "solver", "threshold", "costs", "validation", "validate_by"),
    *("power", "l1", "shape", "intercept", "exposure"),
)
_MOST_GIVING_WAY = 4

Values = dict[str, Any]


@dataclass(frozen=True)
class Recipe:
    previous: Model
    options: TrainOptions
    of_the_old_file: Values  # reading options that were stored, and are not in `options`
    notices: list[Notice]

    @classmethod
    def of(cls, previous: Model, asked: RetrainOptions) -> "Recipe":
        overrides = asked.overrides
        stored = stored_options(previous)
        unwanted = set(names_in(asked.reset))
        defaults = dict(TrainOptions())
        kept = {name: value for name, value in stored if name not in unwanted and value != defaults[name]}
        types = kept.pop("types", {})
        kept = _without(kept, overrides)
        of_the_old_file = {name: kept.pop(name) for name in OF_THE_FILE if name in kept}

        columns = [Column(name=column.name, type=column.type) for column in previous.columns]
        for_new_roles = _for_new_roles(previous, columns, kept, asked)
        fitting = _without_what_clashes(for_new_roles, overrides)
        options = TrainOptions(**fitting | overrides)
        options = options.model_copy(update={"types": _types(columns, types, options)})
        return cls(previous, options, of_the_old_file, _given_up(kept, fitting))

    @property
    def is_unchanged(self) -> bool:
        """Whether the overrides, if any, are only about the form of the file."""
        own = Recipe.of(self.previous, RetrainOptions()).options
        return all(value == getattr(own, name) for name, value in self.options if name not in OF_THE_FILE)

    def for_table(self, table: Table, reading: TrainOptions) -> TrainOptions:
        """What to train with, once the table has been read with `reading`."""
        columns = [profile.column for profile in table.profiles]
        features = self.options.features
        old_names = {names.fold(column.name) for column in self.previous.columns}
        # A column that was left out need not come again. Any other name that is not there is a slip, and is refused.
        exclude = [
            name
            for name in names.expand(self.options.exclude, [*columns, *self.previous.inputs])
            if names.fold(name) not in old_names or names.find(name, columns)
        ]
        if features == []:  # every term is from `terms`, whereas to training no features would mean all
            exclude = [column.name for column in columns]
        merging = self._categories_of_one_case()
        types = {name: kind for name, kind in reading.types.items() if kind != "category" or name not in merging}
        of_the_file = {name: getattr(reading, name) for name in OF_THE_FILE}
        return self.options.model_copy(update={"exclude": exclude, "types": types} | of_the_file)

    def _categories_of_one_case(self) -> set[str]:
        """Their type was written down, but declaring it to training would keep a new NORTH apart from north."""
        predictor = self.previous.predictor
        labels = {name: levels.labels for name, levels in predictor.blueprint.levels.items()}
        spelt = {name: dict.fromkeys(filter(None, each), 1) for name, each in labels.items()}
        spelt[predictor.target.column.name] = dict.fromkeys(map(str, predictor.target.classes), 1)
        return {name for name, each in spelt.items() if len(set(merge_cases(each).values())) == len(each)}


def _for_new_roles(previous: Model, columns: list[Column], kept: Values, asked: RetrainOptions) -> Values:
    """The stored options, without the columns that the overrides take away or give another part."""
    kept = dict(kept)
    named = partial(_named, columns)
    gone = named(asked.exclude)
    if asked.features:
        gone |= set(stored_options(previous).features or ()) - named(asked.features)
        kept["exclude"] = sorted(named(kept.get("exclude", [])) - named(asked.features))
    if asked.target and (target := _target_name(asked.target, columns)) != previous.predictor.target.column.name:
        gone.add(target)
        kept = _without(kept, _unfit_for(target, columns, kept))
    if (family := asked.known_family) and not family.takes_classes:
        kept = _without(kept, _OF_TWO_CLASSES)

    dates = {column.name for column in columns if column.type == "date"}
    gone |= named([asked.exposure or ""])
    gone |= named([asked.validate_by or ""]) - dates  # a date that orders the rows stays a feature
    no_features = gone | named([asked.weights or ""])
    if "features" in kept:
        kept["features"] = [name for name in kept["features"] if name not in no_features]
    if "reference" in kept:
        kept["reference"] = {name: level for name, level in kept["reference"].items() if not named([name]) & gone}
    if "terms" in kept:
        texts = split_terms(kept["terms"], columns)
        staying = [text for text in texts if gone.isdisjoint(parse(text, columns).columns)]
        if staying != texts:
            kept["terms"] = staying
    return kept


def _unfit_for(new_target: str, columns: list[Column], kept: Values) -> list[str]:
    """The options that describe the old target, or that give the new one another part."""
    unfit = list(_OF_THE_TARGET)
    unfit += [name for name in _OF_ONE_COLUMN if new_target in _named(columns, [kept.get(name, "")])]
    family_of_solver = TrainOptions.model_construct(solver=kept.get("solver", "auto")).known_family
    if family_of_solver:
        unfit.append("solver")
    return unfit


def _named(columns: list[Column], texts: list[str]) -> set[str]:
    """The names of those that these texts mean."""
    found = (names.find(text, columns) for text in names.expand(texts, columns))
    return {column.name for column in found if column}


def _without(values: Values, left_out: Container[str]) -> Values:
    return {name: value for name, value in values.items() if name not in left_out}


def _target_name(text: str, columns: list[Column]) -> str:
    try:
        return named_target(text, columns)[0].name
    except UnknownColumn:  # the new file may have it
        return text


def _without_what_clashes(kept: Values, overrides: Values) -> Values:
    """As few stored options as possible give way. If that settles nothing, all stay, for the refusal to name them."""
    yielding = [name for name in _MAY_GIVE_WAY if name in kept]
    for count in range(_MOST_GIVING_WAY + 1):
        for left_out in combinations(yielding, count):
            rest = _without(kept, left_out)
            try:
                TrainOptions(**rest | overrides)
            except InvalidOption:
                continue
            return rest
    return kept


def _types(columns: list[Column], stored: Values, options: TrainOptions) -> Values:
    """The caller's, and the stored ones of the other columns that are still used. The rest may be gone."""
    needed = {column.name for column in compress(columns, needed_columns(columns, options))}
    overridden = {column.name for name in options.types if (column := names.find(name, columns))}
    staying = needed - overridden
    return {name: kind for name, kind in stored.items() if name in staying} | options.types


def _given_up(stored: Values, fitting: Values) -> list[Notice]:
    changed = [name for name in stored if fitting.get(name) != stored[name] and name not in ("features", "exclude")]
    if not changed:
        return []
    message = f"The model's {listing(changed)} did not go with the options given, and gave way in whole or in part."
    return [Notice(code="recipe_changed", message=message)]

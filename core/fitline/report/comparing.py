"""Whether several models' scores can be ranked, what sets the models apart, and which is best."""

import math
from collections import Counter
from collections.abc import Callable, Hashable, Sequence
from string import ascii_uppercase

from fitline.model.file import Model
from fitline.options import TrainOptions
from fitline.report.scores import SCORES, Score, fairest, share_a_deviance
from fitline.report.words import FAMILIES, SOLVERS, enumeration, label, number, shorten

LETTERS = ascii_uppercase  # what a comparison calls its models
_SCHEMES = {"random": "Random rows", "time": "The latest rows", "group": "Whole groups"}
_MOST_IN_HEADING = 2
_OTHER_OPTIONS = {
    "degree": "Highest power",
    "terms": "Extra terms",
    "intercept": "Intercept",
    "missing": "Rows with gaps",
    "weights": "Row weights",
    "exposure": "Exposure",
    "standard_errors": "Standard errors",
    "cluster": "Clusters",
    "validate_by": "Set aside by",
    "max_iter": "Most passes",
    "tol": "Tolerance",
    "batch_size": "Rows in a mini-batch",
    "standardize": "Standardised",
    "shuffle": "Shuffled",
    "seed": "Random seed",
    "missing_values": "Codes for a gap",
}


def _options(model: Model) -> TrainOptions:
    return model.options or TrainOptions()


def _scheme(model: Model) -> str:
    return _SCHEMES.get(fairest(model).get("scheme", ""), "None")


def _rows(model: Model) -> Hashable:
    """Equal counts can hide other rows, where rows are left out for what they hold."""
    options = _options(model)
    gappy = [column.name for column in model.columns if column.role == "feature" and column.missing]
    dropped_for = tuple(gappy) if options.missing == "drop" else ()
    return model.source.header_row, model.rows.read, model.rows.used, dropped_for


def _split(model: Model) -> Hashable:
    """All the rows can be scored in different folds. The latest rows are the same under any seed."""
    options = _options(model)
    drawn_by = None if fairest(model).get("scheme") == "time" else (options.seed, options.validate_by)
    scored = model.first_folds[-1]
    return drawn_by, scored.rows, scored.checksum


def _question(model: Model) -> Hashable:
    return model.predictor.target.column.name, bool(model.classes)


# What must be equal for scores to be ranked, in stages. One stage's difference makes those after it moot.
_MUST_AGREE: tuple[dict[str, Callable[[Model], Hashable]], ...] = (
    {"They predict different things.": _question},
    {"They learned from different files.": lambda model: model.source.sha256},
    {"They learned from different sheets.": lambda model: model.source.sheet},
    {
        "They used different rows of the file.": _rows,
        "They read the answers differently.": lambda model: (model.predictor.target.column, *(model.classes or ())),
        "They count different classes as yes.": lambda model: model.positive,
        "They weight the rows differently.": lambda model: _options(model).weights,
    },
    {"They were tested in different ways.": _scheme},
)


def on_shared_folds(models: Sequence[Model]) -> Sequence[Model]:
    """With their scores on only the folds that all were tested on, if that lets them be ranked. Else as they are."""
    counts = {len(model.first_folds) for model in models}
    if len(counts) == 1 or 0 in counts:
        return models
    narrowed = [_on_first_folds(model, min(counts)) for model in models]
    return models if obstacles(narrowed) else narrowed


def _on_first_folds(model: Model, count: int) -> Model:
    shared, own = model.first_folds[count - 1], fairest(model)
    about = {"scheme": own.get("scheme"), "folds": count, "rows": shared.rows, "spread": own.get("spread", {})}
    metrics = model.metrics.model_copy(update={"validation": about | shared.scores})
    return model.model_copy(update={"metrics": metrics, "first_folds": model.first_folds[:count]})


def obstacles(models: Sequence[Model]) -> list[str]:
    """Why their own scores cannot be ranked. Empty if they can."""
    for stage in _MUST_AGREE:
        if found := [reason for reason, aspect in stage.items() if len(set(map(aspect, models))) > 1]:
            return found + _causes(models)
    if not all(model.metrics.validation for model in models):
        return ["None was tested on unseen rows, and training rows favour the model with the most terms."]
    if not all(model.options and model.source.sha256 and model.first_folds for model in models):
        return ["Not all of them record which rows they were tested on."]
    if len(set(map(_split, models))) > 1:
        return ["Different rows were set aside to test them.", *_causes(models)]
    return []


def _causes(models: Sequence[Model]) -> list[str]:
    """Of different tests, since nobody asked for those in so many words."""
    if len({(model.source.sha256, _question(model)) for model in models}) > 1:
        return []
    if {"time", "random"} <= {fairest(model).get("scheme") for model in models}:
        return ["A model that uses a date is tested on the latest rows, which is harder than on random ones."]
    if len({_options(model).seed for model in models}) > 1:
        return ["The random seed decides which rows are set aside."]
    if any(notice.code == "duplicate_rows" for model in models for notice in model.notices):
        return ["Rows that repeat one another are set aside together, and which do depends on the columns."]
    return []


def share_a_question(models: Sequence[Model]) -> bool:
    """Whether one file could test them all."""
    return len(set(map(_question, models))) == 1


def share_a_loss(models: Sequence[Model]) -> bool:
    """Whether their losses belong on one axis."""
    tasks = {(model.target, model.source.sha256, model.source.sheet, _options(model).weights) for model in models}
    return len(tasks) == 1 and share_a_deviance(models)


def may_leak(model: Model) -> bool:
    return any(notice.code == "possible_leak" for notice in model.notices)


def contenders(models: Sequence[Model]) -> list[int]:
    """The places of those that may win. One that may have been shown the answer competes only with its like."""
    return [place for place, model in enumerate(models) if not may_leak(model)] or list(range(len(models)))


def best_in_words(models: Sequence[Model]) -> list[str]:
    """For models that have no `obstacles`: a headline, then what it rests on."""
    score = _deciding_score(models)
    places = contenders(models)
    errors = {place: _error(models[place], score) for place in places}
    best, *others = sorted(places, key=errors.__getitem__)
    figure = f"{score.name} on unseen rows: {score.write(errors[best])}"
    tied = [LETTERS[place] for place in places if score.write(errors[place]) == score.write(errors[best])]
    if not others:
        sentences = [f"Only {LETTERS[best]} can be trusted", f"{figure}."]
    elif len(tied) > 1:
        sentences = [f"{enumeration(tied, len(tied))} score the same", f"{figure}."]
    else:
        second = others[0]
        sentences = [
            f"{LETTERS[best]} is best",
            f"{figure}, against {score.write(errors[second])} for {LETTERS[second]}.",
        ]
        spread = max(fairest(models[place]).get("spread", {}).get(score.key) or 0 for place in (best, second))
        if errors[second] - errors[best] < spread:
            sentences.append("That gap is smaller than the score varies from one part of the rows to another.")
    if left_out := [LETTERS[place] for place in range(len(models)) if place not in places]:
        sentences.append(f"{enumeration(left_out)} may have been shown the answer, and so cannot win.")
    return sentences


def _error(model: Model, score: Score) -> float:
    error = fairest(model).get(score.key)
    return math.inf if error is None else float(error)


def _deciding_score(models: Sequence[Model]) -> Score:
    """The headline that they share, or else one that means the same for every family."""
    key, *others = {model.metrics.headline for model in models}
    if others or (key == "mean_deviance" and not share_a_deviance(models)):
        key = "rmse"
    return next(score for score in SCORES if score.key == key)


def differences(models: Sequence[Model]) -> dict[str, list[str]]:
    """Each setting in which they differ, as every model has it."""
    shared = set.intersection(*({column.name for column in model.features} for model in models))
    types = {(column.name, column.type) for model in models for column in model.features if column.name in shared}
    retyped = {name for name, count in Counter(name for name, _ in types).items() if count > 1}
    settings = [_settings(model, shared, retyped) for model in models]
    by_name = {name: [each[name] for each in settings] for name in settings[0]}
    return {name: values for name, values in by_name.items() if len(set(values)) > 1}


def headings(models: Sequence[Model]) -> list[list[str]]:
    """For each model, the first few settings that tell it from the others."""
    first = list(differences(models).items())[:_MOST_IN_HEADING]
    return [[_heading(name, values[place]) for name, values in first] for place in range(len(models))]


def _heading(name: str, value: str) -> str:
    speaks_for_itself = name in ("Kind", "Shape", "Solver")
    return value if speaks_for_itself else f"{name}: {shorten(value, 28)}"


def _settings(model: Model, shared_features: set[str], retyped: set[str]) -> dict[str, str]:
    """In the order in which they are worth a heading: what was asked for comes before what followed from it."""
    is_curved = model.shape == "curved"
    options = _options(model)
    own = [shorten(column.name, 40) for column in model.features if column.name not in shared_features]
    types = [f"{shorten(column.name, 40)} as {column.type}" for column in model.features if column.name in retyped]
    return {
        "Predicts": model.target,
        "File": _written(model.source.filename),
        "Sheet": _written(model.source.sheet),
        "Kind": FAMILIES[model.family],
        "Shape": _shape(model),
        "Solver": "Search for curves" if is_curved else SOLVERS.get(model.fit.solver, model.fit.solver),
        "Learning rate": _written(model.fit.learning_rate),
        "Other columns": enumeration(own) if own else "None",
        **{name: _written(getattr(options, option)) for option, name in _OTHER_OPTIONS.items()},
        "Class of interest": _written(model.positive),
        "Threshold": _written(model.threshold),
        "Ridge penalty": _written(model.fit.l2 or None),
        "Lasso penalty": _written(model.fit.l1 or None),
        "Tweedie’s power": _written(model.power),
        "Theta": _written(model.theta),
        "Rows": number(model.rows.used),
        "Tested on": _scheme(model),
        "Read as": _written(types),
    }


def _shape(model: Model) -> str:
    if _options(model).shape == "straight":
        return "Straight lines"
    return "Best fit" if model.shape == "curved" else "Best fit, which stayed straight"


def _written(value: object) -> str:
    if value is None or value == []:
        return "None"
    if isinstance(value, list):
        return enumeration(value)
    return number(value) if isinstance(value, float) else label(value)

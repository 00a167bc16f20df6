"""Effects as `GET /models/{id}/effects` gives them: lists of points, a page at a time."""

from itertools import product
from typing import Annotated, NotRequired

import numpy as np
from pydantic import Field
from typing_extensions import TypedDict

from fitline.features.target import Label
from fitline.model.effect_axes import Cell
from fitline.model.file import Model
from fitline.model.parts import Columns
from fitline.model.profiles import Profile, Profiles
from fitline.model.results import Figure, effect_plot, figure

MOST_POINTS = 20_000  # a page ends with the effect that takes it past so many

Point = TypedDict(
    "Point",
    {
        "at": Annotated[
            list[Cell], Field(description="A value of each column, as a row would hold it; null is a gap.")
        ],
        "class": NotRequired[Annotated[Label, Field(description="With three or more classes, the one it is about.")]],
        "effect": Annotated[
            Figure, Field(description="On the linear predictor, less its mean over the training rows.")
        ],
        "low": Annotated[Figure, Field(description="The lower end of its 95% band; null without valid errors.")],
        "high": Annotated[Figure, Field(description="The upper end.")],
        "share": NotRequired[Annotated[float, Field(description="Levels and pairs: the share of training rows here.")]],
    },
)


class PartPoints(TypedDict):
    """The trend of a date, one of its cycles, or a pair with either."""

    variables: Annotated[list[str], Field(description="What `at` holds, such as `day` or `day (weekday)`.")]
    points: list[Point]


class EffectPoints(TypedDict):
    """What one column, or one pair, adds to the linear predictor."""

    columns: Annotated[list[str], Field(description="One column, or the two of a pair.")]
    importance: Annotated[Figure, Field(description="As in the model's `effects`; null if that is empty.")]
    plot: Annotated[str, Field(description="The `kind` of its chart.")]
    left_out: Annotated[int, Field(description="How many rare levels or weak words have no point.")]
    points: list[Point]
    parts: NotRequired[Annotated[list[PartPoints], Field(description="With a date's cycles: what it is the sum of.")]]


class EffectPage(TypedDict):
    """Some of a model's effects, the strongest first."""

    model_id: Annotated[str, Field(description="The id, also when a name was sent.")]
    effect_count: Annotated[int, Field(description="How many there are in all.")]
    effects: list[EffectPoints]
    next: Annotated[int | None, Field(description="The `offset` of the next page, if there is one.")]


def effect_page(model: Model, offset: int, limit: int, only: list[str] | None = None) -> EffectPage:
    """With `only`, just the effect of that column or pair."""
    profiles = Profiles(model)
    ranked = list(profiles.ranked)
    if only:
        offset, limit = ranked.index(profiles.find(only)), 1
    effects: list[EffectPoints] = []
    points = 0
    for rank, columns in enumerate(ranked[offset : offset + limit], start=offset + 1):
        effect = _effect(profiles, columns, rank)
        effects.append(effect)
        points += len(effect["points"]) + sum(len(part["points"]) for part in effect.get("parts", ()))
        if points > MOST_POINTS:
            break
    following = offset + len(effects)
    has_more = following < len(ranked) and not only
    return EffectPage(
        model_id=model.id, effect_count=len(ranked), effects=effects, next=following if has_more else None
    )


def _effect(profiles: Profiles, columns: Columns, rank: int) -> EffectPoints:
    classes = profiles.model.classes or []
    measured = profiles.ranked[columns]
    whole = profiles.whole(columns)
    effect = EffectPoints(
        columns=list(columns),
        importance=measured["importance"] if measured else None,
        plot=effect_plot(rank),
        left_out=sum(ticks.left_out for ticks in whole.axes),
        points=_points(whole, classes),
    )
    if profiles.has_cycles(columns):
        effect["parts"] = [
            PartPoints(variables=[ticks.variable.name for ticks in part.axes], points=_points(part, classes))
            for part in profiles.parts(columns)
        ]
    return effect


@np.errstate(all="ignore")
def _points(profile: Profile, classes: list[Label]) -> list[Point]:
    """For one class after another."""
    places = list(product(*(ticks.cells for ticks in profile.axes)))
    shares = None if profile.shares is None else profile.shares.ravel().tolist()
    outputs = profile.effects.shape[-1]
    points = []
    for output in range(outputs):
        effects = profile.effects[..., output].ravel()
        margins = profile.margins[..., output].ravel()
        figures = np.column_stack([effects, effects - margins, effects + margins]).tolist()
        for place, (effect, low, high) in enumerate(figures):
            point = Point(at=list(places[place]), effect=figure(effect), low=figure(low), high=figure(high))
            if outputs > 1:
                point["class"] = classes[output]
            if shares:
                point["share"] = shares[place]
            points.append(point)
    return points

"""What a retraining may be asked, and its verdict on whether the new model may replace the old one."""

from typing import Any, Literal, Self, TypeAlias

from pydantic import Field, model_validator

from fitline.errors import InvalidOption
from fitline.model.results import Findings, ModelView, Result
from fitline.option_errors import unknown_name
from fitline.options import TrainOptions
from fitline.stored import List

PromoteRule: TypeAlias = Literal["never", "unless_worse"]

BY_HAND = "To release it all the same, point the name at it with PUT /names/{name}, or save it over the model's file."


def _without_defaults(schema: dict[str, Any]) -> None:
    """An option's default is the model's own. A form that offered training's would send it, and so override that."""
    for name in TrainOptions.model_fields:
        schema["properties"][name].pop("default", None)


class RetrainOptions(TrainOptions, frozen=True, json_schema_extra=_without_defaults):
    """Each option of training that is given replaces the model's own."""

    reset: List[str] = Field(
        default=[], description="Options of the model to give up for their defaults, such as `weights` or `features`."
    )
    promote: PromoteRule = Field(
        default="never",
        description="With `unless_worse`, the new model takes the old one's place unless it is clearly worse on "
        "held-out rows.",
    )

    @model_validator(mode="after")
    def _refuse_impossible_pairings(self) -> Self:
        """Pairings can be judged only once the model's own options have joined these."""
        for name in names_in(self.reset):
            if name not in TrainOptions.model_fields:
                raise unknown_name("option to reset", name, TrainOptions.model_fields)
        return self

    @property
    def overrides(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in TrainOptions.model_fields if name in self.model_fields_set}


def names_in(values: list[str]) -> list[str]:
    """Of options, which commas may separate. The command line spells them with hyphens."""
    return ",".join(values).replace(",", " ").replace("-", "_").split()


def stored_options(model: Findings) -> TrainOptions:
    if model.options is None:
        raise InvalidOption(
            "This model was trained before options were kept, so it cannot be retrained from itself. Train it again "
            "from a file with its options; that model can be."
        )
    return model.options


class Promotion(Result, frozen=True):
    """Whether the new model takes the old one's place."""

    promoted: bool = Field(description="On a server, whether the name moved to the new model.")
    reason: str = Field(description="Why, with the figures.")
    name: str | None = Field(default=None, description="On a server, the name at stake.")


class RetrainedView(ModelView, frozen=True):
    """A retrained model."""

    promotion: Promotion | None = Field(default=None, description="With `promote=unless_worse`: the verdict.")


def with_promotion(view: bytes, promotion: Promotion | None) -> bytes:
    """A model's JSON as a `RetrainedView`. It may be many megabytes long, so it is not parsed again."""
    verdict = promotion.model_dump_json().encode() if promotion else b"null"
    return view.removesuffix(b"}") + b',"promotion":' + verdict + b"}"

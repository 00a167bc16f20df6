"""Drawing, as work for a worker process. Each task imports matplotlib itself, so only a worker that draws loads it."""

from dataclasses import dataclass

from app.errors import PlotNotFound
from app.store.models import StoredModel
from fitline.model.profiles import Profiles
from fitline.notices import listing
from fitline.workflows.progress import Progress


class _Drawing:
    folder = None  # it needs no temporary files


@dataclass(frozen=True)
class DrawPlot(_Drawing):
    stored: StoredModel
    kind: str
    extend: float

    def __call__(self, progress: Progress) -> str:
        from fitline.report.charts import catalogue, svg

        model = self.stored.model()
        sample = self.stored.points()
        kinds = model.plots(sample is not None)
        profiles = Profiles(model)
        if self.kind in kinds or self.kind in catalogue.effect_kinds(profiles):
            return svg.standalone(catalogue.draw(self.kind, model, sample, profiles, self.extend))
        raise PlotNotFound(f"{model.id} has no chart {listing([self.kind])}. It has {listing(kinds)}.")


@dataclass(frozen=True)
class WriteReport(_Drawing):
    stored: StoredModel
    fragment: bool

    def __call__(self, progress: Progress) -> str:
        from fitline.report.documents import report

        return report(self.stored.model(), self.stored.points(), self.fragment)


@dataclass(frozen=True)
class WriteComparison(_Drawing):
    stored: list[StoredModel]
    fragment: bool

    def __call__(self, progress: Progress) -> str:
        from fitline.report.documents import comparison

        return comparison([each.model() for each in self.stored], self.fragment)

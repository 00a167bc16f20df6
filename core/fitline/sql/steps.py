"""Values that have names, and the steps of the query that compute them. A step reads only those before it."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import count
from typing import Literal, NamedTuple, TypeAlias, get_args

from sqlglot import exp

from fitline.features.sql_row import Sql
from fitline.sql.dialects.dialect import SOURCE, Dialect, aliased, reference

Step: TypeAlias = Literal[
    "cells",  # as numbers or as text
    "trimmed",
    "spellings",
    "lower case",
    "offsets",  # from UTC
    "days",
    "inputs",  # with gaps filled, and labels matched to levels
    "parts",  # logarithms, and the cycles of dates
    "places",
    "terms",
    "positions",  # on the axes of pairs
    "nodes",
    "grids",
    "effects",
    "linear predictor",
    "ceiling",
    "exposure",
    "likeliest",
    "odds",
    "total",
    "probabilities",
    "choice",
]

_LONGEST_NAME = 54  # bytes, which leaves room for a number within PostgreSQL's 63


class Sum(NamedTuple):
    name: str
    start: Sql
    parts: list[Sql]


class _Definition(NamedTuple):
    step: Step
    expression: Sql
    uses: list[str]


class Steps:
    """Collects named values. The query gets only those that an answer needs."""

    def __init__(self, dialect: Dialect) -> None:
        self._dialect = dialect
        self._definitions: dict[str, _Definition] = {}
        self._taken = {SOURCE}
        self._selects: list[tuple[str, exp.Select]] = []
        self._passes = 0
        self._kept: list[str] = []  # the sums so far, which are all that one pass hands to the next

    def named(self, step: Step, name: str, expression: Sql) -> Sql:
        """A reference to the expression. It gets this name, or one like it that every database can tell from others."""
        short = name.encode()[:_LONGEST_NAME].decode(errors="ignore")
        candidates = (short if number == 1 else f"{short} {number}" for number in count(1))
        free = next(candidate for candidate in candidates if candidate.casefold() not in self._taken)
        self._taken.add(free.casefold())
        self._definitions[free] = _Definition(step, expression, _names_in([expression]))
        return reference(free)

    def add_up(self, sums: Sequence[Sum]) -> list[Sql]:
        """Write the steps up to these sums, and give a reference to each.

        A wide model takes several passes, each for some of the parts, so that no step has too many columns.
        """
        totals = [each.start for each in sums]
        effects = [(place, part) for place, each in enumerate(sums) for part in each.parts]
        for batch in self._batches(effects):
            for place, each in enumerate(sums):
                own = [part for owner, part in batch if owner == place]
                totals[place] = self.named("linear predictor", each.name, self._dialect.sum([totals[place], *own]))
            self.write(totals)
        return totals

    def write(self, values: Iterable[Sql]) -> list[tuple[str, exp.Select]]:
        """Add the steps that lead from the last values written to these, and give all steps so far."""
        wanted = _names_in(values)
        needed = self._needed(wanted)
        self._passes += 1
        carried: list[Sql] = [reference(name) for name in self._kept]
        step_of = {name: definition.step for name, definition in self._definitions.items() if name in needed}
        for step in get_args(Step):
            names = [name for name in step_of if step_of[name] == step]
            if not names:
                continue
            columns = [aliased(self._definitions[name].expression.copy(), name) for name in names]
            previous = self._selects[-1][0] if self._selects else None
            is_repeated = any(step == earlier for earlier, _ in self._selects)
            title = f"{step} {self._passes}" if is_repeated else step
            self._selects.append((title, self._dialect.step([*carried, *columns], previous)))
            carried = [exp.Star()]
        self._kept = wanted
        return self._selects

    def _batches(self, effects: Sequence[tuple[int, Sql]]) -> Iterator[list[tuple[int, Sql]]]:
        batch: list[tuple[int, Sql]] = []
        names: set[str] = set()
        for output, effect in effects:
            if len(names) >= self._dialect.most_names:
                yield batch
                batch, names = [], set()
            batch.append((output, effect))
            names |= self._needed(_names_in([effect]))
        yield batch

    def _needed(self, names: list[str]) -> set[str]:
        """These, and all that they are made from, but for those that are at hand."""
        needed: set[str] = set()
        waiting = list(names)
        while waiting:
            name = waiting.pop()
            if name not in needed and name not in self._kept:
                needed.add(name)
                waiting += self._definitions[name].uses
        return needed


def _names_in(expressions: Iterable[Sql]) -> list[str]:
    columns = (column for expression in expressions for column in expression.find_all(exp.Column))
    return list(dict.fromkeys(column.name for column in columns if not column.table))

"""Which fold each row belongs to. It depends on the rows and the seed, never on how the file was cut into blocks."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Literal, TypeAlias

import numpy as np
from numpy.typing import NDArray

from fitline.arrays import Hashes, Indices, Mask, Vector
from fitline.data.quantiles import at_ranks, sorted_sample
from fitline.data.rows import Rows
from fitline.data.table import Column
from fitline.data.usable import UsableRows
from fitline.design.moments import FOLDS
from fitline.errors import InvalidData
from fitline.features.blueprint import Blueprint
from fitline.features.target import Target
from fitline.notices import Notice
from fitline.options import TrainOptions
from fitline.prepare.copies import Copies, find_copies, hash_rows, is_named_by_a_level, is_table_of_counts
from fitline.prepare.roles import Roles

Assign: TypeAlias = Callable[[Rows, Vector], NDArray[np.int8]]
Marker: TypeAlias = Callable[[Rows], Mask]

LEAST_ROWS = 20
ONE_FOLD_ABOVE = 100_000


@dataclass(frozen=True)
class Folds:
    scheme: Literal["random", "time", "group"]
    count: int
    scored: list[int]  # those held out in turn; the rest serve only to tune a penalty
    assign: Assign  # from a block and its encoded target
    evidence_a_row: float = 1.0  # less, if rows have copies


def plan_folds(
    used: UsableRows,
    roles: Roles,
    blueprint: Blueprint,
    target: Target,
    options: TrainOptions,
    sample: Rows,
    notices: list[Notice],
) -> Folds:
    by, wanted = roles.validate_by, options.validation != "none" and used.rows >= LEAST_ROWS
    by_group = by is not None and by.type != "date"
    rng = np.random.default_rng(options.seed)
    copies = find_copies(used, sample, blueprint.inputs, target.column) if used.rows >= LEAST_ROWS else None
    if copies:
        notices.append(_copies_notice(copies, scored=wanted, by_group=by_group))
    evidence_a_row = 1 / copies.per_row if copies else 1.0

    together: Sequence[Column] = ()  # rows that agree in these columns share a fold
    if copies:
        together = [*blueprint.inputs, target.column]
    elif wanted and roles.weights and target.classes and is_table_of_counts(sample, blueprint.inputs, target.column):
        together = blueprint.inputs
        evidence_a_row = max(float(sample.number(roles.weights.name).mean()), 1)
        wanted = not is_named_by_a_level(sample, together, hash_rows(sample, together))

    def at_random(count: int) -> Assign:
        by_content = _by_content(sample, together, target, count, options.seed) if together else None
        return by_content or _at_random(used, target, count, rng)

    if wanted and (latest := _latest_rows(used, by, blueprint, options)):
        earlier = at_random(FOLDS - 1)

        def by_time(rows: Rows, y: Vector) -> NDArray[np.int8]:
            return np.where(latest(rows), FOLDS - 1, earlier(rows, y))

        return Folds("time", FOLDS, [FOLDS - 1], by_time, evidence_a_row)
    if by and by_group:
        sizes, assign = _by_group(used, by.name, rng)
    else:
        sizes = [1] * min(FOLDS, used.rows)
        assign = at_random(len(sizes))
    scored = list(range(len(sizes))) if wanted else []
    if wanted and used.rows > ONE_FOLD_ABOVE:
        scored = [min(scored, key=lambda fold: abs(sizes[fold] / sum(sizes) - 1 / FOLDS))]
    return Folds("group" if by_group else "random", len(sizes), scored, assign, evidence_a_row)


def _copies_notice(copies: Copies, scored: bool, by_group: bool) -> Notice:
    sentences = [f"About {copies.share:.0%} of the rows repeat another in every column that is used."]
    if scored and by_group:
        sentences.append("Where copies lie in different groups, they flatter the held-out scores.")
    elif scored:
        sentences.append("Copies were held out together, so the held-out scores are fair.")
    sentences.append("Standard errors count each as new evidence, so remove any that are a slip.")
    return Notice(code="duplicate_rows", message=" ".join(sentences))


def _by_content(sample: Rows, columns: Sequence[Column], target: Target, count: int, seed: int) -> Assign | None:
    """Folds by a hash of these columns. None if there are fewer distinct rows than folds.

    The sample's distinct rows are put in order of class and then of hash, and dealt out in turn. Any other row takes
    the fold of its neighbour in that order.
    """
    by_class = bool(target.classes) and target.column in columns

    def keys(rows: Rows, y: Vector) -> Hashes:
        hashes = hash_rows(rows, columns, seed) >> np.uint64(8)
        return hashes | y.astype(np.uint64) << np.uint64(56) if by_class else hashes

    distinct = np.unique(keys(sample, target.encode(sample)))
    if len(distinct) < count:
        return None
    return lambda rows, y: (distinct.searchsorted(keys(rows, y)) % count).astype(np.int8)


def _at_random(used: UsableRows, target: Target, count: int, rng: np.random.Generator) -> Assign:
    """Each class's rows take their folds in turn from a shuffled deck, so every fold has its share of every class."""
    classes = max(len(target.classes), 1)

    def sizes(rows: Rows) -> tuple[int, Indices]:
        y = target.encode(rows).astype(np.intp) if target.classes else np.zeros(len(rows), np.intp)
        return rows.start, np.bincount(y, minlength=classes)

    starts, counts = zip(*used.blocks.gather(sizes), strict=True)
    totals = np.cumsum([np.zeros(classes, np.intp), *counts], axis=0)
    before = dict(zip(starts, totals, strict=False))
    # Each deck starts where the last ended, so that small classes do not all fall in the first folds.
    decks = [
        ((rng.permutation(min(total, ONE_FOLD_ABOVE // classes * count)) + dealt) % count).astype(np.int8)
        for total, dealt in zip(totals[-1], totals[-1].cumsum() - totals[-1], strict=True)
    ]

    def assign(rows: Rows, y: Vector) -> NDArray[np.int8]:
        folds = np.empty(len(rows), np.int8)
        for number, (deck, first) in enumerate(zip(decks, before[rows.start], strict=True)):
            own = np.flatnonzero(y == number) if target.classes else slice(None)
            folds[own] = deck.take(np.arange(first, first + len(folds[own])), mode="wrap")
        return folds

    return assign


def _latest_rows(used: UsableRows, by: Column | None, blueprint: Blueprint, options: TrainOptions) -> Marker | None:
    """What marks the rows to hold out by time, if that is asked for or a feature's dates split the rows sensibly."""
    if by and by.type == "date":
        latest, share = _latest_fifth(used, by.name)
        if not 0 < share < 1:
            raise InvalidData(f"validate_by needs two or more dates in '{by.name}'. Leave it unset.", by.name)
        return latest
    for span in blueprint.spans if not by and options.validation == "auto" else ():
        if span.date and 2 * used.summary(span.column)[2] < used.rows:
            latest, share = _latest_fifth(used, span.column)
            if 0.1 <= share <= 0.55:
                return latest
    return None


def _latest_fifth(used: UsableRows, column: str) -> tuple[Marker, float]:
    """And the share of rows that it marks. Rows of one date stay together, and those with none are not held out."""
    dated = used.rows - used.summary(column)[2]
    sample = sorted_sample(used.blocks, used.rows, column)
    edge = at_ranks(used.blocks, column, [dated * 4 // 5], dated, sample)[0] if dated else np.inf
    firsts = np.array([edge, np.nextafter(edge, np.inf)])  # with that date, or without
    shares = used.blocks.reduce(lambda rows: (rows.number(column) >= firsts[:, None]).sum(axis=1)) / used.rows
    pick = int(shares[0] == 1 or (shares[1] > 0 and abs(shares[1] - 0.2) < abs(shares[0] - 0.2)))
    return lambda rows: rows.number(column) >= firsts[pick], float(shares[pick])


def _by_group(used: UsableRows, column: str, rng: np.random.Generator) -> tuple[list[int], Assign]:
    """From the largest group down, each goes to the fold that has the fewest rows so far."""
    sizes: Counter[str] = Counter()
    for groups, codes in used.blocks.gather(partial(_sizes, column)):
        for group, size in zip(groups, codes, strict=True):
            sizes[group] += size
    groups = sorted(+sizes)
    if len(groups) < 2:
        raise InvalidData(f"validate_by needs two or more groups in '{column}'. Leave it unset.", column)
    filled, fold_of = [0] * min(FOLDS, len(groups)), {}
    for group in sorted((groups[place] for place in rng.permutation(len(groups))), key=sizes.__getitem__, reverse=True):
        fold_of[group] = fold = filled.index(min(filled))
        filled[fold] += sizes[group]

    def assign(rows: Rows, y: Vector) -> NDArray[np.int8]:
        names, codes = _groups(column, rows)
        return np.array([fold_of.get(name, 0) for name in names], np.int8)[codes]

    return filled, assign


def _groups(column: str, rows: Rows) -> tuple[list[str], Indices]:
    """A block's groups, and each row's place among them. Empty cells are one group."""
    if cells := rows.labels.get(column):
        return ["", *(value.casefold() for value in cells.values)], cells.codes.astype(np.intp) + 1
    values, codes = np.unique(rows.number(column), return_inverse=True)
    return list(map(repr, values.tolist())), codes


def _sizes(column: str, rows: Rows) -> tuple[list[str], list[int]]:
    names, codes = _groups(column, rows)
    return names, np.bincount(codes, minlength=len(names)).tolist()

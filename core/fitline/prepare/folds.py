"""The plan of validation: how rows are shared among folds, and which folds are held out and scored."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from fitline.arrays import Codes, Indices, Vector
from fitline.data.rows import Rows
from fitline.data.table import Column
from fitline.data.usable import UsableRows
from fitline.design.moments import FOLDS
from fitline.errors import InvalidData
from fitline.features.blueprint import Blueprint
from fitline.features.target import Target
from fitline.notices import Notice
from fitline.options import TrainOptions
from fitline.prepare import assignment
from fitline.prepare.assignment import Assign, FoldNumbers, LatestRows
from fitline.prepare.copies import Copies, find_copies, hash_rows, is_named_by_a_level, is_table_of_counts
from fitline.prepare.roles import Roles

LEAST_ROWS = 20  # for held-out scores to mean anything
ONE_FOLD_ABOVE = 100_000  # rows: a fifth of so many gives scores that are sure enough


@dataclass(frozen=True)
class Folds:
    scheme: Literal["random", "time", "group"]
    count: int
    scored: list[int]  # those held out in turn; the rest serve only to tune a penalty
    assign: Assign | FoldNumbers  # a rule for rows, or the fold of each cluster
    evidence_a_row: float = 1.0  # less, if rows have copies; more, if they are counts

    def of(self, rows: Rows, y: Vector, clusters: Codes | None) -> FoldNumbers:
        """Each row's fold."""
        if callable(self.assign):
            return self.assign(rows, y)
        assert clusters is not None
        return self.assign.take(clusters)


@dataclass(frozen=True)
class _RelatedRows:
    """How the rows fall short of being independent."""

    columns: Sequence[Column] = ()  # rows that agree in these must share a fold
    evidence_a_row: float = 1.0
    can_be_held_out: bool = True


def plan_folds(
    usable: UsableRows,
    roles: Roles,
    blueprint: Blueprint,
    target: Target,
    options: TrainOptions,
    sample: Rows,
    cluster_sizes: Indices | None,
    notices: list[Notice],
) -> Folds:
    """Folds are planned even where none is scored, since an `auto` penalty is tuned on them."""
    is_validated = options.validation != "none" and usable.rows >= LEAST_ROWS
    if options.validation == "random" or not _can_keep_clusters_whole(roles, blueprint, sample, cluster_sizes):
        cluster_sizes = None
    by_group = roles.groups is not None or cluster_sizes is not None
    related = _related_rows(usable, roles, blueprint, target, sample, is_validated, by_group, notices)
    is_validated = is_validated and related.can_be_held_out
    rng = np.random.default_rng(options.seed)

    def shuffled(count: int) -> Assign:
        if related.columns:
            by_content = assignment.by_content(sample, related.columns, target, count, options.seed)
            if by_content:
                return by_content
        return assignment.at_random(usable, target, count, rng)

    if roles.groups:
        assign, sizes = assignment.by_group(usable, roles.groups.name, rng)
        scored = _folds_to_score(sizes, usable.rows) if is_validated else []
        return Folds("group", len(sizes), scored, assign, related.evidence_a_row)

    latest = _latest_rows(usable, roles.validate_by, blueprint, options) if is_validated else None
    if latest:
        assign = assignment.by_time(latest, earlier=shuffled(FOLDS - 1))
        return Folds("time", FOLDS, [FOLDS - 1], assign, related.evidence_a_row)

    if cluster_sizes is not None:
        fold_of_cluster, sizes = assignment.share_out(cluster_sizes, rng)
        scored = _folds_to_score(sizes, usable.rows) if is_validated else []
        return Folds("group", len(sizes), scored, fold_of_cluster, related.evidence_a_row)

    count = min(FOLDS, usable.rows)
    equal_sizes = [1] * count
    scored = _folds_to_score(equal_sizes, usable.rows) if is_validated else []
    return Folds("random", count, scored, shuffled(count), related.evidence_a_row)


def _can_keep_clusters_whole(roles: Roles, blueprint: Blueprint, sample: Rows, sizes: Indices | None) -> bool:
    """Rows of one cluster give each other away. But a model that has a term for each cluster is for those clusters."""
    cluster = roles.cluster
    if cluster is None or sizes is None or cluster in blueprint.inputs:
        return False
    if len(sizes) < FOLDS or 2 * sizes.max() > sizes.sum():  # a fold's fit would have too little to learn from
        return False
    categories = [column for column in blueprint.inputs if column.type == "category"]
    return not any(_lies_within(sample, category, cluster) for category in categories)


def _lies_within(sample: Rows, category: Column, cluster: Column) -> bool:
    """Whether each level is found in one cluster only, as a county is in one state."""
    levels = np.unique(hash_rows(sample, [category]))
    return len(levels) == len(np.unique(hash_rows(sample, [category, cluster])))


def _related_rows(
    usable: UsableRows,
    roles: Roles,
    blueprint: Blueprint,
    target: Target,
    sample: Rows,
    is_validated: bool,
    by_group: bool,
    notices: list[Notice],
) -> _RelatedRows:
    """Copies of a row, or the cells of a table of counts that share their features."""
    inputs = blueprint.inputs
    if usable.rows < LEAST_ROWS:
        return _RelatedRows()
    if copies := find_copies(usable, sample, inputs, target.column):
        notices.append(_copies_notice(copies, is_validated, by_group))
        return _RelatedRows([*inputs, target.column], evidence_a_row=1 / copies.per_row)
    if is_validated and roles.weights and target.classes and is_table_of_counts(sample, inputs, target.column):
        mean_count = float(sample.number(roles.weights.name).mean())
        would_hide_levels = is_named_by_a_level(sample, inputs, hash_rows(sample, inputs))
        return _RelatedRows(inputs, evidence_a_row=max(mean_count, 1), can_be_held_out=not would_hide_levels)
    return _RelatedRows()


def _copies_notice(copies: Copies, is_validated: bool, by_group: bool) -> Notice:
    sentences = [f"About {copies.share:.0%} of the rows repeat another in every column that is used."]
    if is_validated and by_group:
        sentences.append("Where copies lie in different groups, they flatter the held-out scores.")
    elif is_validated:
        sentences.append("Copies were held out together, so the held-out scores are fair.")
    sentences.append("Standard errors count each as new evidence, so remove any that are a slip.")
    return Notice(code="duplicate_rows", message=" ".join(sentences))


def _folds_to_score(sizes: list[int], rows: int) -> list[int]:
    """All of them; or of a large table, only the one whose share of the rows is nearest to the usual."""
    folds = list(range(len(sizes)))
    if rows <= ONE_FOLD_ABOVE:
        return folds
    return [min(folds, key=lambda fold: abs(sizes[fold] / sum(sizes) - 1 / FOLDS))]


def _latest_rows(
    usable: UsableRows, dates: Column | None, blueprint: Blueprint, options: TrainOptions
) -> LatestRows | None:
    """The rows to hold out by time: by the `dates` that were asked for, or by a feature's that split them sensibly."""
    if dates:
        latest = assignment.latest_fifth(usable, dates.name)
        if not 0 < latest.share < 1:
            raise InvalidData(f"validate_by needs two or more dates in '{dates.name}'. Leave it unset.", dates.name)
        return latest
    if options.validation != "auto":
        return None
    for span in blueprint.spans:
        is_mostly_filled = 2 * usable.summary(span.column).gaps < usable.rows
        if span.date and is_mostly_filled:
            latest = assignment.latest_fifth(usable, span.column)
            if 0.1 <= latest.share <= 0.55:  # enough rows to score, and enough left to learn from
                return latest
    return None

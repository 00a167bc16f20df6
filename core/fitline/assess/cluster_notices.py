"""Where clustered errors should not be taken at their word."""

from collections.abc import Iterator

from fitline.arrays import Indices
from fitline.model.results import ColumnTest
from fitline.notices import Notice, listing
from fitline.prepare.roles import Roles

_FEW = 30  # clusters
_FEW_IN_EFFECT = 15


def few_clusters(column: str, sizes: Indices) -> Iterator[Notice]:
    """The sandwich learns the variance from one total a cluster, and mostly from the large ones."""
    shares = sizes / sizes.sum()
    in_effect = 1 / (shares @ shares)  # so many equal clusters would give two rows the same chance of sharing one
    if len(sizes) < _FEW:
        finding = f"'{column}' has only {len(sizes)} clusters"
    elif in_effect < _FEW_IN_EFFECT:
        finding = f"A few of the {len(sizes):,} clusters in '{column}' hold most rows (the largest, {shares.max():.0%})"
    else:
        return
    message = (
        f"{finding}, so the clustered errors are unsure, and tend to be too small. They need about {_FEW} clusters "
        "or more, of like size. Doubt any p-value that is not far below 0.05."
    )
    yield Notice(code="few_clusters", column=column, message=message)


def cluster_as_number(roles: Roles) -> Iterator[Notice]:
    """Firms and patients are often numbered, and whoever names them as a feature mostly wants fixed effects."""
    column = roles.cluster
    if column and column.type == "number" and column in roles.features and column.name not in roles.declared_types:
        message = (
            f"'{column.name}' names the clusters, but was fitted as a quantity, with one slope. For an effect of each "
            "cluster (fixed effects), set its type to category."
        )
        fix: dict[str, object] = {"types": {column.name: "category"}}
        yield Notice(code="cluster_as_number", column=column.name, message=message, fixes=[fix])


def untested_columns(column: str, tests: list[ColumnTest]) -> Iterator[Notice]:
    if untested := [test["column"] for test in tests if test["statistic"] is None]:
        message = (
            f"Errors clustered by '{column}' cannot test {listing(untested)}: there are too few clusters for so many "
            "terms, or some terms belong to one cluster alone, as fixed effects do. Do not rely on those terms' own "
            "p-values. The other columns' are not affected."
        )
        yield Notice(code="not_testable", columns=untested[:100], message=message)

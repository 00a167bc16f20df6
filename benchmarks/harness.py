"""A result, and how two things are timed against each other."""

import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

Contender = Callable[[], Any]


@dataclass(frozen=True)
class Result:
    """`ratio` is how many times better fitline is; `target` is the least it should be."""

    work: str
    ours: float
    theirs: float
    rival: str
    target: float | None
    unit: str = "s"
    note: str = ""

    @property
    def ratio(self) -> float:
        return self.ours / self.theirs if self.unit.endswith("/s") else self.theirs / self.ours

    def row(self) -> str:
        ours, theirs = (f"{value:,.0f}" if value >= 100 else f"{value:.3g}" for value in (self.ours, self.theirs))
        target = (
            "" if self.target is None else f"{self.target:.2g}x{'' if self.ratio >= self.target else ', **missed**'}"
        )
        cells = (
            self.work,
            f"{ours} {self.unit}",
            f"{theirs} {self.unit}, {self.rival}",
            f"{self.ratio:.2f}x",
            target,
            self.note,
        )
        return f"| {' | '.join(cells)} |"


HEADER = "| Work | fitline | Best rival | Ratio | Target | Note |\n| --- | --- | --- | --- | --- | --- |"


def race(
    contenders: Mapping[str, Contender], rounds: int = 5, budget: float = 6, pause: float = 0.15, in_a_row: int = 1
) -> dict[str, tuple[float, Any]]:
    """Each one's best time, and what it returned then. They take turns, so that all meet the same load.

    One that has used `budget` seconds sits out the remaining rounds. The pause lets BLAS threads stop spinning.
    Work of a few milliseconds is done several times `in_a_row`, or it would only measure refilling the caches.
    """
    best: dict[str, tuple[float, Any]] = {}
    spent = dict.fromkeys(contenders, 0.0)
    for _ in range(rounds):
        for name in (name for name in contenders for _ in range(in_a_row) if spent[name] < budget):
            time.sleep(pause)
            started = time.perf_counter()
            answer = contenders[name]()
            seconds = time.perf_counter() - started
            spent[name] += seconds
            if name not in best or seconds < best[name][0]:
                best[name] = seconds, answer
    return best


def fastest(times: Mapping[str, tuple[float, Any]]) -> tuple[float, str]:
    """The quickest rival's time and name."""
    return min((seconds, name) for name, (seconds, _) in times.items() if name != "fitline")


def agree(what: str, error: float, tolerance: float) -> None:
    if not error <= tolerance:
        raise SystemExit(f"{what}: the answers differ by {error:.2g}, and {tolerance:.2g} is allowed")

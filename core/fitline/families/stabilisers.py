"""Transformations under which noise is nearly even, and whose inverses give only values that the family allows."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from fitline.arrays import Matrix
from fitline.families.family import Family
from fitline.families.links import IDENTITY, LOG, LOGIT, sigmoid

Rising: TypeAlias = Callable[[Matrix], Matrix]


@dataclass(frozen=True)
class Stabiliser:
    """Each function rises, so a quantile of the transformed target is the transformed quantile."""

    of_target: Rising
    of_eta: Rising
    inverse: Rising


def _root_of_mean(eta: Matrix) -> Matrix:
    return np.exp(eta / 2)


def _square(roots: Matrix) -> Matrix:
    return np.square(np.maximum(roots, 0))


def _angle(shares: Matrix) -> Matrix:
    return np.asarray(np.arcsin(np.sqrt(shares)))


def _angle_of_mean(eta: Matrix) -> Matrix:
    return _angle(sigmoid(eta))


def _share(angles: Matrix) -> Matrix:
    return np.asarray(np.sin(angles.clip(0, np.pi / 2)) ** 2)


UNCHANGED = Stabiliser(np.asarray, np.asarray, np.asarray)
LOGS = Stabiliser(np.log, np.asarray, np.exp)
ROOTS = Stabiliser(np.sqrt, _root_of_mean, _square)
ANGLES = Stabiliser(_angle, _angle_of_mean, _share)


def stabiliser_of(family: Family) -> Stabiliser:
    """By its link, and by whether it allows a zero, which has no log."""
    if family.link is LOG and family.impossible(np.zeros(1)).all():
        return LOGS
    return {IDENTITY: UNCHANGED, LOG: ROOTS, LOGIT: ANGLES}[family.link]

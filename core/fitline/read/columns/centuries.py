"""Which hundred years a column's two-digit years stand for.

Years that follow one another belong together, so 45 to 99 are not split between two centuries. Today's date only
says whether such a run lies ahead or behind.
"""

from collections.abc import Collection

from fitline.data.dates import FIRST_YEAR
from fitline.read.columns.column_names import BIRTH_NAMES, DEADLINE_NAMES

_WIDEST_STEP = 5  # years between neighbours in a run
USUAL_LOOK_AHEAD = 10  # years from now to the middle of a run
_DEADLINE_LOOK_AHEAD = 50


def full_years(short_years: Collection[int], name: str, this_year: int) -> list[int]:
    """The years, in order, that these numbers from 0 to 99 most likely mean in the column of that name."""
    runs = _runs(short_years)
    if name in BIRTH_NAMES or not runs:
        return sorted(this_year - (this_year - year) % 100 for year in short_years)
    look_ahead = _DEADLINE_LOOK_AHEAD if name in DEADLINE_NAMES else USUAL_LOOK_AHEAD
    latest_middle = this_year + look_ahead
    years = []
    for run in runs:
        middle = (run[0] + run[-1]) // 2
        century = (latest_middle - middle) // 100 * 100
        years += [century + year for year in run]
    return sorted(years)


def _runs(short_years: Collection[int]) -> list[list[int]]:
    """A run that passes 99 goes on with 100. There are none if the years go all the way round."""
    ordered = sorted(short_years)
    starts = []
    for place, year in enumerate(ordered):
        step = (year - ordered[place - 1]) % 100 or 100  # the first comes after the last, and a lone year after itself
        if step > _WIDEST_STEP:
            starts.append(place)
    if not starts:
        return []
    twice_round = ordered + [year + 100 for year in ordered]
    ends = [*starts[1:], starts[0] + len(ordered)]
    return [twice_round[start:end] for start, end in zip(starts, ends, strict=True)]


def window_around(earliest: int, latest: int) -> int:
    """The first of a hundred years that hold training's, and put any other two digits nearest to them."""
    usual_end = FIRST_YEAR + 99
    spare = 99 - (latest - earliest)
    if spare < 0:
        return min(latest, usual_end) - 99
    # Centred on recent years alone, the window would put 65 in 2065.
    centred_end = latest + spare // 2
    latest_end = max(usual_end, latest + 20)
    return min(centred_end, latest_end) - 99

"""DataFrames as real programs hold them. Each has a target that its columns determine exactly."""

from datetime import date, datetime, time, timedelta, timezone
from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow as pa

STEPS = np.arange(48) * 7 % 12
GROUPS = STEPS % 3
DAYS = pd.date_range("2024-01-01", periods=12, freq="D")
MONTHS = pd.period_range("2024-01", periods=12, freq="M")
WORDS = np.array(["low", "mid", "high"])[GROUPS]
BY_GROUP = np.array([5.0, 1.0, 9.0])[GROUPS]  # no straight line through the groups' numbers fits this
EAST, WEST = timezone(timedelta(hours=8)), timezone(timedelta(hours=-5))


def objects(cells):
    return pd.Series(list(cells), dtype=object)


# Each is a column, the type that it should be read as, and a target.
COLUMNS = {
    "float32": (pd.Series(STEPS / 4, dtype="float32"), "number", STEPS),
    "float16": (pd.Series(STEPS / 4, dtype="float16"), "number", STEPS),
    "big-endian": (pd.Series(STEPS.astype(">i4")), "number", STEPS),
    "nullable": (pd.Series(STEPS, dtype="Int64"), "number", STEPS),
    "arrow": (pd.Series(STEPS / 4, dtype=pd.ArrowDtype(pa.float64())), "number", STEPS),
    "sparse": (pd.Series(STEPS / 4, dtype="Sparse[float]"), "number", STEPS),
    "decimals": (objects(Decimal(int(step)) / 8 for step in STEPS), "number", STEPS),
    "numbers and text": (objects(str(step) if step % 2 else int(step) for step in STEPS), "number", STEPS),
    "units": (pd.Series([f"{step} kg" for step in STEPS]), "number", STEPS),
    "timedeltas": (pd.Series(pd.to_timedelta(STEPS * 30, "min")), "number", STEPS),
    "timedelta objects": (objects(timedelta(minutes=30 * int(step)) for step in STEPS), "number", STEPS),
    "timetable": (objects(time(8 + step) for step in STEPS), "category", STEPS % 3),
    "booleans": (pd.Series(STEPS > 4), "category", STEPS > 4),
    "nullable booleans": (pd.Series(STEPS > 4, dtype="boolean"), "category", STEPS > 4),
    "strings": (pd.Series(WORDS, dtype="string[python]"), "category", BY_GROUP),
    "mixed labels": (objects([1, "b", 2.5][group] for group in GROUPS), "category", BY_GROUP),
    "ordered": (pd.Series(pd.Categorical(WORDS, ["low", "mid", "high", "unused"], True)), "category", BY_GROUP),
    "numbered categories": (pd.Series(GROUPS, dtype="category"), "category", BY_GROUP),
    "categories of digits": (pd.Series(GROUPS.astype(str), dtype="category"), "category", BY_GROUP),
    "bins": (pd.Series(pd.cut(GROUPS, 3)), "category", BY_GROUP),
    "datetimes": (pd.Series(DAYS[STEPS]), "date", STEPS),
    "zoned": (pd.Series(DAYS.tz_localize("Asia/Shanghai")[STEPS]), "date", STEPS),
    "date objects": (objects(DAYS.date[STEPS]), "date", STEPS),
    "periods": (pd.Series(MONTHS[STEPS]), "date", (MONTHS.start_time[STEPS] - DAYS[0]).days),
    "dates and datetimes": (
        objects(datetime(2024, 1, 1 + step, 12) if step % 2 else date(2024, 1, 1 + step) for step in STEPS),
        "date",
        STEPS + STEPS % 2 / 2,
    ),
    "several zones": (
        objects(datetime(2024, 1, 1 + step, tzinfo=EAST if step % 2 else WEST) for step in STEPS),
        "date",
        STEPS,
    ),
}


def table_of(kind):
    column, _, target = COLUMNS[kind]
    return pd.DataFrame({"x": column, "y": 3 + 2 * np.asarray(target, float)})


def homes(rows=120):
    """Indexed by address, with a gap, a category, a date and noise."""
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(
        {
            "area": rng.uniform(30, 200, rows).round(1),
            "city": pd.Categorical(rng.choice(["Bergen", "上海", "Quito"], rows)),
            "sold": pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.integers(0, 200, rows), "D"),
        },
        index=[f"home {row}" for row in range(rows)],
    )
    frame["price"] = (2 * frame.area + 40 * (frame.city == "Quito") + rng.normal(0, 20, rows)).round(2)
    frame.loc["home 3", "area"] = np.nan
    return frame

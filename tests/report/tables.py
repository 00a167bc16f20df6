"""Seeded, synthetic tables that between them reach every chart and every corner of the views."""

import csv
import io

import numpy as np
import pandas as pd

from tests.service.support import ROOT, line

MARKUP = '<img src=x onerror="alert(1)">'
SHELL = "it's $(touch owned) `id` \\ $x_1$"
LONG = "每平方米建筑面积的平均成交价格" * 4 + "Donaudampfschifffahrtsgesellschaft" * 3
SCRIPT = "</text></svg><script>alert(2)</script>"


def example(name):
    return (ROOT / "examples" / name).read_bytes()


def table(columns):
    text = io.StringIO()
    csv.writer(text).writerows([list(columns), *zip(*columns.values(), strict=True)])
    return text.getvalue().encode()


def cases():
    """From a name to the file, its options, and the charts that it should get."""
    random, rows = np.random.default_rng(0), 240
    x, z, noise = random.uniform(0, 10, rows).round(2), random.normal(size=rows).round(2), random.normal(size=rows)
    days = np.datetime64("2024-01-01") + np.arange(rows)
    town = random.choice(["Bergen", "上海", "_Quito", SCRIPT], rows)
    yes = np.where(x - 5 + 2 * z + 2 * noise > 0, "yes", "no")
    grades = np.char.add("等级", (1.3 * x + z + noise / 2).clip(0, 13).astype(int).astype(str))
    years = random.uniform(0.5, 3, rows).round(2)
    gappy = [value if row % 7 else "" for row, value in enumerate(x)]
    numbers, two = "predicted residuals coefficients", "confusion roc lift calibration coefficients loss"
    many = "confusion coefficients loss"
    both, misses = "importance effect-1 effect-2", "predicted residuals"
    made = {
        "curved": ({"x": x, "y": 9 * np.sin(x) + noise}, {"shape": "auto"}, f"fit effect-1 {misses}"),
        "curved classes": (
            {"x": x, "z": z, "y": (x - 5) ** 2 + 6 * z**2 + noise < 10},
            {"shape": "auto"},
            f"boundary {both} confusion roc lift calibration",
        ),
        "curved hostile": (
            {MARKUP: gappy, SHELL: town, LONG: np.sin(x) * (1 + 2 * (town == SCRIPT)) + (town == "上海") + noise / 9},
            {"shape": "auto"},
            f"{both} effect-3 {misses}",
        ),
        "curve": ({"x": x, "y": (x - 4) ** 2 + 3 * noise}, {"degree": 2}, f"fit {numbers}"),
        "log": ({"x": x, "y": np.exp(x / 3 + noise / 4)}, {"target": "log(y)"}, f"fit {numbers}"),
        "gaps": ({"x": gappy, "y": x + noise}, {"family": "huber"}, f"fit {numbers} loss"),
        "date": (
            {"day": days, "y": np.arange(rows) / 30 + np.is_busday(days) + noise / 3},
            {},
            f"fit effect-1 {numbers}",
        ),
        "labels": ({"town": town, "y": 3 * (town == "上海") + noise}, {}, f"fit {numbers}"),
        "far": ({"x": 1.7e9 + x, "y": 1e-9 * (x + noise)}, {}, f"fit {numbers}"),
        "lasso": ({"x": x, "z": z, "y": noise}, {"l1": 10}, numbers),
        "counts": (
            {"x": x, "years": years, "claims": random.poisson(years * np.exp(x / 5))},
            {"family": "poisson", "exposure": "years"},
            f"fit {numbers} loss",
        ),
        "chance": ({"x": x, "y": yes}, {"positive": "no"}, f"fit {two}"),
        "chance by label": ({"town": town, "y": yes == "yes"}, {}, f"fit {two}"),
        "separated": ({"x": x, "y": x > 5}, {}, f"fit {two}"),
        "boundary": ({"x": x, "z": z, "y": yes}, {"degree": 2, "threshold": 0.7}, f"boundary {both} {two}"),
        "grades": ({"x": x, "z": z, "y": grades}, {}, f"boundary {both} {many}"),
        "grades by one": ({"x": x, "y": grades}, {}, f"fit {many}"),
        "hostile": ({MARKUP: x, SHELL: town, "__proto__": z, LONG: x + z + noise}, {}, f"{both} {numbers}"),
        "hostile classes": ({LONG: x, "$a$ \x07 $b$": z, MARKUP: town}, {}, f"boundary importance {many}"),
    }
    return {name: (table(columns), options, plots) for name, (columns, options, plots) in made.items()} | {
        "perfect": (line(), {}, f"fit {numbers}"),
        "two rows": ("x,y\n1,2\n3,7\n", {}, f"fit {numbers}"),
        "text": (example("reviews.csv"), {}, two),
    }


def bent(rows=3000):
    """So plainly curved that the search is over before the last fold."""
    rng = np.random.default_rng(0)
    x, z = rng.uniform(-3, 3, (2, rows))
    return pd.DataFrame({"x": x, "z": z, "y": np.sin(2 * x) + z + rng.normal(0, 0.3, rows)})

"""Write the example tables. They are synthetic: each follows the formula in its function, plus seeded noise."""

from pathlib import Path

import numpy as np
import pandas as pd

HERE = Path(__file__).parent


def salary(rng: np.random.Generator) -> pd.DataFrame:
    years = np.sort(rng.uniform(1, 11, 30)).round(1)
    pay = 26_000 + 9_300 * years + rng.normal(0, 5_500, 30)
    return pd.DataFrame({"YearsExperience": years, "Salary": pay.round().astype(int)})


def houses(rng: np.random.Generator, rows: int = 400) -> pd.DataFrame:
    premium = pd.Series({"Centre": 90_000, "Harbour": 55_000, "Hillside": 20_000, "Outskirts": 0})
    district = rng.choice(premium.index, rows)
    area, built = rng.uniform(35, 220, rows).round(1), rng.integers(1930, 2021, rows)
    rooms = np.clip(area / 35 + rng.normal(0, 0.7, rows), 1, 8).round().astype(int)
    garden, day = rng.random(rows) < 0.4, np.sort(rng.integers(0, 600, rows))
    price = 40_000 + 2_400 * area + 6_000 * rooms + 500 * (built - 1930) + 25_000 * garden + 45 * day
    return pd.DataFrame(
        {
            "district": district,
            "area": area,
            "rooms": rooms,
            "built": pd.Series(built, dtype="Int64").mask(rng.random(rows) < 0.06),
            "garden": np.where(garden, "yes", "no"),
            "sold": pd.Timestamp("2024-01-01") + pd.to_timedelta(day, "D"),
            "price": (price + premium[district].to_numpy() + rng.normal(0, 28_000, rows)).round(-2).astype(int),
        }
    )


def churn(rng: np.random.Generator, rows: int = 800) -> pd.DataFrame:
    contract = rng.choice(["Monthly", "One year", "Two years"], rows, p=[0.5, 0.3, 0.2])
    months, charge, calls = rng.integers(1, 72, rows), rng.uniform(18, 115, rows).round(2), rng.poisson(1.2, rows)
    log_odds = -2.2 + 1.5 * (contract == "Monthly") - 0.035 * months + 0.018 * charge + 0.4 * calls
    return pd.DataFrame(
        {
            "CustomerID": [f"C-{number}" for number in rng.choice(90_000, rows, replace=False) + 10_000],
            "Contract": contract,
            "Payment": rng.choice(["Card", "Invoice", "Transfer"], rows),
            "Months": months,
            "MonthlyCharge": charge,
            "SupportCalls": calls,
            "Churn": np.where(rng.logistic(size=rows) < log_odds, "Yes", "No"),
        }
    )


def reviews(rng: np.random.Generator, rows: int = 300) -> pd.DataFrame:
    openings = ["I bought this {} last month", "We use the {} every day", "My sister gave me this {}", "The {} came"]
    things = ["kettle", "lamp", "backpack", "blender", "keyboard", "tent"]
    verdicts = {
        "good": ["it works perfectly", "the quality is excellent", "I love it", "it feels sturdy", "it was a bargain"],
        "bad": ["it broke quickly", "the quality is poor", "I want a refund", "it feels flimsy", "it was overpriced"],
    }
    labels = rng.choice(list(verdicts), rows)
    texts = [
        f"{rng.choice(openings).format(rng.choice(things))}, and {rng.choice(verdicts[label])}. "
        f"Also, {rng.choice(verdicts[label if rng.random() < 0.8 else rng.choice(list(verdicts))])}."
        for label in labels
    ]
    return pd.DataFrame({"review": texts, "verdict": labels})


def rents(rng: np.random.Generator, rows: int = 120) -> pd.DataFrame:
    rate = pd.Series({"Düsseldorf": 13.0, "Köln": 14.0, "München": 21.0, "Nürnberg": 11.0})
    city, area = rng.choice(rate.index, rows), rng.uniform(25, 130, rows).round(1)
    rent = 120 + rate[city].to_numpy() * area + rng.normal(0, 90, rows)
    return pd.DataFrame(
        {
            "Stadt": city,
            "Fläche": area,
            "Einzug": pd.Timestamp("2025-01-01") + pd.to_timedelta(rng.integers(0, 360, rows), "D"),
            "Miete": [f"{value:,.2f} €".translate(str.maketrans(",.", ".,")) for value in rent],
        }
    )


def flats(rng: np.random.Generator, rows: int = 120) -> pd.DataFrame:
    rate = pd.Series({"北京": 6.2, "上海": 6.0, "广州": 3.8, "成都": 1.9})
    city, area, age = rng.choice(rate.index, rows), rng.uniform(45, 160, rows).round(1), rng.integers(1, 30, rows)
    finish = rng.choice(["精装修", "简单装修", "毛坯"], rows)
    price = 40 + rate[city].to_numpy() * area - 2 * age + 25 * (finish == "精装修") + rng.normal(0, 20, rows)
    columns = {"序号": range(1, rows + 1), "城市": city, "面积": area, "房龄": age, "装修": finish}
    return pd.DataFrame({**columns, "总价": price.round(1)})


def main() -> None:
    for make in (salary, houses, churn, reviews):
        make(np.random.default_rng(0)).to_csv(HERE / f"{make.__name__}.csv", index=False, lineterminator="\n")
    german = rents(np.random.default_rng(0)).to_csv(
        index=False, sep=";", decimal=",", date_format="%d.%m.%Y", lineterminator="\r\n"
    )
    (HERE / "rents-german.csv").write_bytes(german.encode("cp1252"))
    chinese = flats(np.random.default_rng(0)).to_csv(index=False, lineterminator="\r\n")
    titled = f"二手房成交记录（模拟数据）,,,,,\r\n单位：万元,,,,,\r\n{chinese}"
    (HERE / "flats-chinese.csv").write_bytes(titled.encode("gbk"))


if __name__ == "__main__":
    main()

"""The solvers alone, from memory: fitline's `fit.seconds` against a rival's `fit`."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import statsmodels.api as sm
from glum import GeneralizedLinearRegressor, GeneralizedLinearRegressorCV, TweedieDistribution
from scipy import sparse
from sklearn import linear_model as sk
from sklearn.metrics import log_loss
from sklearn.preprocessing import OneHotEncoder, scale

from benchmarks import data
from benchmarks.data import MILLION
from benchmarks.harness import Contender, Result, agree, fastest, race
from fitline.arrays import Vector
from fitline.model.file import Model
from fitline.options import TrainOptions
from fitline.read.grid import File
from fitline.read.pipeline import read_table
from fitline.workflows.train import train

LEVELS = (500, 200, 50)


def run(folder: Path) -> Iterator[Result]:
    for case in (
        least_squares,
        logistic,
        categories,
        stochastic,
        penalised,
        multinomial,
        poisson,
        huber,
        amounts,
        counts,
    ):
        yield from case(folder / "table.parquet")


def compete(
    path: Path, frame: pd.DataFrame, rivals: Mapping[str, Contender], **options: Any
) -> tuple[Model, dict[str, tuple[float, Any]]]:
    """fitline's quickest model, and every rival's time and answer."""
    frame.to_parquet(path, compression=None)
    asked, models = TrainOptions(**options), []
    times = race({"fitline": lambda: models.append(train(read_table(File(path), asked), asked).model), **rivals})
    del times["fitline"]
    return min(models, key=lambda model: model.fit.seconds), times


def split(frame: pd.DataFrame) -> tuple[Any, Any]:
    return np.ascontiguousarray(frame.drop(columns="y")), frame.y.to_numpy()


def slopes(model: Model) -> Vector:
    return np.array([term["estimate"] for term in model.coefficients[1:]], float)


def same_slopes(work: str, model: Model, times: Mapping[str, tuple[float, Any]], target: float) -> Result:
    """Every rival must land within a hundredth of a standard error."""
    errors = np.array([term["std_error"] for term in model.coefficients[1:]], float)
    for name, (_, found) in times.items():
        agree(f"{work}, {name}", (abs(np.ravel(found) - slopes(model)) / errors).max(), 0.01)
    return Result(work, model.fit.seconds, *fastest(times), target)


def glum(family: str | TweedieDistribution, x: Any, y: Any, **options: Any) -> Any:
    return GeneralizedLinearRegressor(family=family, alpha=0, gradient_tol=1e-6, **options).fit(x, y)


def least_squares(path: Path) -> Iterator[Result]:
    x, y = split(frame := data.table("linear", MILLION))
    rivals = {
        "scikit-learn Ridge (Cholesky)": lambda: sk.Ridge(0, solver="cholesky").fit(x, y).coef_,
        "glum": lambda: glum("normal", x, y).coef_,
    }
    yield same_slopes("Least squares, 1,000,000 x 20", *compete(path, frame, rivals), target=2)


def logistic(path: Path) -> Iterator[Result]:
    x, y = split(frame := data.table("logistic", MILLION))
    newton = sk.LogisticRegression(C=np.inf, solver="newton-cholesky", tol=1e-6)
    rivals = {
        "scikit-learn newton-cholesky": lambda: newton.fit(x, y).coef_,
        "glum": lambda: glum("binomial", x, y).coef_,
    }
    yield same_slopes("Logistic, 1,000,000 x 20", *compete(path, frame, rivals), target=4)


def categories(path: Path) -> Iterator[Result]:
    frame = data.table("logistic", MILLION, 10, levels=LEVELS)
    x = frame.drop(columns="y")
    rivals = {"glum": lambda: glum("binomial", x, frame.y, drop_first=True).coef_}
    yield same_slopes("Logistic, 1,000,000 x (10 numbers, 750 levels)", *compete(path, frame, rivals), target=4)


def stochastic(path: Path, passes: int = 10, rate: float = 1e-4) -> Iterator[Result]:
    """The rival is handed standardised rows; fitline's time includes standardising and mixing them."""
    options = {"penalty": None, "learning_rate": "constant", "eta0": rate, "max_iter": passes, "tol": None}
    for family, rival in (
        ("linear", sk.SGDRegressor(**options)),
        ("logistic", sk.SGDClassifier("log_loss", **options)),
    ):
        x, y = split(frame := data.table(family, MILLION))
        z, name = scale(x), type(rival).__name__
        textbook = {"solver": "sgd", "learning_rate": rate, "max_iter": passes, "tol": 0, "validation": "none"}
        model, times = compete(path, frame, {name: lambda: rival.fit(z, y)}, **textbook)  # noqa: B023
        theirs = ((rival.predict(z) - y) ** 2).mean() / 2 if family == "linear" else log_loss(y, rival.predict_proba(z))
        agree(name, abs(model.fit.loss / theirs - 1), 0.005)
        seconds = model.fit.seconds / passes, times[name][0] / passes
        yield Result(f"Textbook SGD, {family}, per pass of {passes}", *seconds, name, 3)


def penalised(path: Path) -> Iterator[Result]:
    """Each picks its own penalty, so the fits are compared on fresh rows. The rivals get standardised ones."""
    frame = data.table("linear", 120_000, 200)
    x, y = split(frame)
    z, fitted, fresh = scale(x), slice(100_000), slice(100_000, None)
    lassos = {
        "scikit-learn LassoCV": sk.LassoCV(alphas=20),
        "scikit-learn LassoLarsCV": sk.LassoLarsCV(),
        "glum": GeneralizedLinearRegressorCV(l1_ratio=1, n_alphas=10),
    }
    ridges = {
        "scikit-learn RidgeCV": sk.RidgeCV(np.geomspace(0.1, 1e4, 11)),
        "glum": GeneralizedLinearRegressorCV(l1_ratio=0, n_alphas=10),
    }
    for name, option, rivals in ("Lasso", "l1", lassos), ("Ridge", "l2", ridges):
        fits = {key: lambda rival=rival: rival.fit(z[fitted], y[fitted]) for key, rival in rivals.items()}
        model, times = compete(path, frame[fitted], fits, **{option: "auto"})
        ours = ((model.coefficients[0]["estimate"] + x[fresh] @ slopes(model) - y[fresh]) ** 2).mean()
        agree(
            name, ours / min(((rival.predict(z[fresh]) - y[fresh]) ** 2).mean() for rival in rivals.values()) - 1, 0.002
        )
        yield Result(f"{name} by cross-validation, 100,000 x 200", model.fit.seconds, *fastest(times), 2)


def multinomial(path: Path) -> Iterator[Result]:
    x, y = split(frame := data.table("multinomial", 100_000, 50))
    z = scale(x)  # without this, only Newton's method gets there

    def by(solver: str) -> Contender:
        fit = sk.LogisticRegression(C=np.inf, solver=solver, tol=1e-6, max_iter=1000).fit
        return lambda: ((found := fit(z, y).coef_)[1:] - found[0]) / x.std(axis=0)

    rivals = {f"scikit-learn {solver}": by(solver) for solver in ("lbfgs", "newton-cg", "newton-cholesky")}
    model, times = compete(path, frame, rivals, family="logistic")
    model = model.model_copy(
        update={"coefficients": model.coefficients[:1] + [t for t in model.coefficients if t["term"] != "(intercept)"]}
    )
    yield same_slopes("Multinomial, 10 classes, 100,000 x 50", model, times, target=2)


def poisson(path: Path) -> Iterator[Result]:
    x, y = split(frame := data.table("poisson", MILLION))
    newton = sk.PoissonRegressor(alpha=0, solver="newton-cholesky", tol=1e-6)
    rivals = {
        "scikit-learn newton-cholesky": lambda: newton.fit(x, y).coef_,
        "glum": lambda: glum("poisson", x, y).coef_,
        "statsmodels": lambda: sm.GLM(y, sm.add_constant(x), sm.families.Poisson()).fit().params[1:],
    }
    yield same_slopes("Poisson, 1,000,000 x 20", *compete(path, frame, rivals, family="poisson"), target=2)


def huber(path: Path) -> Iterator[Result]:
    x, y = split(frame := data.table("huber", MILLION))
    z = scale(x)
    rivals = {
        "statsmodels": lambda: sm.RLM(y, sm.add_constant(x)).fit(conv="coefs", tol=1e-6).params[1:],
        "scikit-learn HuberRegressor": lambda: sk.HuberRegressor(alpha=0).fit(z, y),
    }
    model, times = compete(path, frame, rivals, family="huber")
    # scikit-learn estimates the scale another way, so only statsmodels can agree; the quicker is the one to beat.
    work = same_slopes("Huber, 1,000,000 x 20", model, {"statsmodels": times["statsmodels"]}, 2).work
    yield Result(work, model.fit.seconds, *fastest(times), 2)


def one_hot(frame: pd.DataFrame) -> Any:
    """The numbers, then a sparse column for each level but the first. A rival is not charged for making it."""
    x = frame.drop(columns="y")
    levels = OneHotEncoder(drop="first").fit_transform(x.select_dtypes("category"))
    return sparse.hstack([x.select_dtypes("number").to_numpy(), levels], format="csr")


def amounts(path: Path) -> Iterator[Result]:
    for family, power in ("gamma", 2), ("tweedie", 1.5):
        frame = data.table(family, MILLION)
        x, _ = split(frame)
        yield _amounts(path, frame, family, power, "20", x, x)
        frame = data.table(family, MILLION, 10, levels=LEVELS)
        yield _amounts(path, frame, family, power, "(10 numbers, 750 levels)", frame.drop(columns="y"), one_hot(frame))


def _amounts(
    path: Path, frame: pd.DataFrame, family: str, power: float, width: str, for_glum: Any, for_sklearn: Any
) -> Result:
    y = frame.y.to_numpy()
    newton = sk.TweedieRegressor(power=power, link="log", alpha=0, solver="newton-cholesky", tol=1e-6)
    rivals = {
        "scikit-learn newton-cholesky": lambda: newton.fit(for_sklearn, y).coef_,
        "glum": lambda: glum(TweedieDistribution(power), for_glum, y, link="log", drop_first=True).coef_,
    }
    work = f"{family.capitalize()}, 1,000,000 x {width}"
    return same_slopes(work, *compete(path, frame, rivals, family=family), target=3)


def counts(path: Path) -> Iterator[Result]:
    """statsmodels fits theta too, but needs a column for each level, so it gets a tenth of those rows.

    glum has all of them, and is told theta.
    """
    family = "negative_binomial"

    def by_statsmodels(x: Any, y: Any) -> dict[str, Contender]:
        """On standardised rows, and with no Hessian, which for 750 levels takes it many minutes."""
        model = sm.NegativeBinomial(y, sm.add_constant(scale(x)))
        quickly = {"method": "lbfgs", "pgtol": 1e-6, "factr": 10, "maxiter": 1000, "skip_hessian": True, "disp": False}
        deviations = x.std(axis=0)
        return {"statsmodels L-BFGS": lambda: model.fit(**quickly).params[1:-1] / deviations}

    frame = data.table(family, MILLION)
    race_result = compete(path, frame, by_statsmodels(*split(frame)), family=family)
    yield same_slopes("Negative binomial, 1,000,000 x 20", *race_result, target=3)

    frame = data.table(family, MILLION, 10, levels=LEVELS)
    part = frame[: MILLION // 10]
    race_result = compete(path, part, by_statsmodels(one_hot(part).toarray(), part.y.to_numpy()), family=family)
    yield same_slopes("Negative binomial, 100,000 x (10 numbers, 750 levels)", *race_result, target=3)

    x = frame.drop(columns="y")
    rivals = {"glum, told theta": lambda: glum("negative.binomial(0.5)", x, frame.y, drop_first=True).coef_}
    race_result = compete(path, frame, rivals, family=family)
    yield same_slopes("Negative binomial, 1,000,000 x (10 numbers, 750 levels)", *race_result, target=3)

"""The contract that every encoder keeps. A new kind needs only a column or an option here that calls for it."""

from typing import get_args

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from pydantic import TypeAdapter

from fitline.features.encoder import DenseEncoder
from fitline.features.encoders import Dense, Sparse
from tests.support import as_table, fit, predict, terms

KINDS = [kind for union in (Dense, Sparse) for kind in get_args(get_args(union)[0])]
OPTIONS = {
    "target": "y",
    "degree": 2,
    "terms": ["log(area)", "area*city", "log(area)*month(day)", "city*weekday(day)", "spline(day)"],
    "types": {"size": ["S", "M", "L"]},
}
ROWS = 120


def make_table():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(
        {
            "area": rng.uniform(20, 200, ROWS),
            "city": rng.choice(["Lyon", "Oslo", "Riga"], ROWS),
            "size": rng.choice(["S", "M", "L"], ROWS),
            "day": pd.bdate_range("2024-01-01", periods=ROWS),
            "note": [" ".join(rng.choice(["old", "new", "quiet", "sunny"], 2)) for _ in range(ROWS)],
        }
    )
    return table.mask(rng.random(table.shape) < 0.1).assign(y=rng.normal(size=ROWS))


TABLE = make_table()
EMPTY = dict.fromkeys(TABLE)
UNSEEN = {"area": 1000, "city": "Bern", "size": "XL", "day": "2031-01-05", "note": "unheard of"}  # a Sunday

every_kind = pytest.mark.parametrize("kind", KINDS, ids=lambda kind: kind.__name__)


@pytest.fixture(scope="module")
def model():
    return fit(TABLE, texts=["note"], **OPTIONS)


def of_kind(kind, model):
    """Each encoder of this kind, with its terms."""
    blueprint = model.predictor.blueprint
    found = [pair for pair in zip(blueprint.encoders, blueprint.groups, strict=True) if type(pair[0]) is kind]
    assert found, f"nothing in TABLE or OPTIONS makes {kind.__name__} learn"
    return found


def values(encoder, model, rows, notices=None):
    """The encoder's part of the design matrix, in full."""
    blueprint = model.predictor.blueprint
    encoded = encoder.encode(blueprint.imputer.fill(rows, notices))
    if isinstance(encoder, DenseEncoder):
        return encoded
    index = blueprint.sparse.index(encoder)
    identity = np.eye(len(blueprint.terms))
    return encoded.times(blueprint.rows_by_code(index, identity))[:, blueprint.sparse_slices[index]]


def training_rows():
    return as_table(TABLE, texts=["note"]).blocks[0]


@every_kind
def test_what_is_learned_depends_on_neither_the_target_nor_the_blocks(kind, model):
    other = fit(TABLE.assign(y=np.arange(ROWS) % 7), block_rows=7, texts=["note"], **OPTIONS)
    assert of_kind(kind, other) == of_kind(kind, model)


@every_kind
def test_terms_describe_the_values(kind, model):
    all_names = [term.name for term in model.predictor.blueprint.terms]
    for encoder, own_terms in of_kind(kind, model):
        matrix = values(encoder, model, training_rows())
        assert matrix.shape == (ROWS, len(own_terms))
        for term, column in zip(own_terms, matrix.T, strict=True):
            assert all_names.count(term.name) == 1
            assert set(term.columns) <= {column.name for column in model.inputs}
            assert term.low <= column.min() < column.max() <= term.high
            assert term.kind != "indicator" or set(column) == {0, 1}
            assert term.factor or not term.reference


@every_kind
def test_a_row_is_encoded_alike_alone_and_among_others(kind, model):
    rows = training_rows()
    for encoder, _ in of_kind(kind, model):
        alone = [values(encoder, model, rows.take(np.array([row])))[0] for row in range(ROWS)]
        assert_array_equal(alone, values(encoder, model, rows))


@every_kind
def test_an_encoder_is_the_same_after_a_trip_through_json(kind, model):
    for encoder, _ in of_kind(kind, model):
        union = Dense if isinstance(encoder, DenseEncoder) else Sparse
        opened = TypeAdapter(union).validate_json(encoder.model_dump_json(), strict=True)
        assert type(opened) is kind
        assert opened == encoder
        assert_array_equal(values(opened, model, training_rows()), values(encoder, model, training_rows()))


@every_kind
@pytest.mark.parametrize("row", [EMPTY, UNSEEN], ids=["empty", "unseen"])
def test_empty_and_unseen_cells_give_finite_values(kind, model, row):
    rows, _ = model.reader.read([row])
    for encoder, own_terms in of_kind(kind, model):
        matrix = values(encoder, model, rows, notices=[])
        assert matrix.shape == (1, len(own_terms))
        assert np.isfinite(matrix).all()


@pytest.mark.parametrize("name", ["Category", "Ordered", "Calendar"])
def test_an_unseen_level_is_encoded_as_the_mean_of_the_training_rows(name, model):
    [kind] = [kind for kind in KINDS if kind.__name__ == name]
    encoder, _ = of_kind(kind, model)[0]
    rows, _ = model.reader.read([UNSEEN])
    assert_allclose(values(encoder, model, rows)[0], values(encoder, model, training_rows()).mean(axis=0))


@pytest.mark.parametrize(
    ("name", "words", "before", "after"),
    [
        ("area", "10.0 higher", 50, 60),
        ("city=Riga", "“Riga” rather than “Lyon”", "Lyon", "Riga"),
        ("size", "one level higher", "M", "L"),
        ("day (trend)", "one day later", "2024-01-02", "2024-01-03"),
    ],
)
def test_a_stated_contrast_is_what_the_predictions_do(name, words, before, after):
    table = TABLE.head(9).assign(day=pd.date_range("2024-01-01", periods=9)) if name.startswith("day") else TABLE
    [column] = [column for column in table if name.startswith(column)]
    model = fit(table, target="y", features=[column], types=OPTIONS["types"])
    blueprint = model.predictor.blueprint
    contrast = blueprint.contrast(next(term for term in blueprint.terms if term.name == name))
    assert contrast.wording.format(*contrast.values) == words
    first, second = predict(model, pd.DataFrame({column: [before, after]}))["predictions"]
    assert second - first == pytest.approx(terms(model)[name] * contrast.step)

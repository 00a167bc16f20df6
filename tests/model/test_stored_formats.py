"""A model file that a release wrote must open in every later one, and give the same answers.

Each file in `format-<n>/` has the synthetic rows it was asked about, and its replies then, in `<name>.answers.json`.
Never write them again: if this fails, the code needs a migration.
"""

import json
from itertools import product
from pathlib import Path
from typing import get_args

import orjson
import pytest

from fitline.families import FAMILIES
from fitline.model.answers import answer
from fitline.model.file import Model
from fitline.model.migration import FORMAT_VERSION
from fitline.model.prediction import PredictOptions

FILES = sorted(path for path in Path(__file__).parent.glob("format-*/*.json") if ".answers" not in path.name)


def assert_close(found, expected):
    if isinstance(expected, dict):
        for key, value in expected.items():
            assert_close(found[key], value)
    elif isinstance(expected, list):
        for pair in zip(found, expected, strict=True):
            assert_close(*pair)
    else:
        assert found == (pytest.approx(expected, rel=1e-9, abs=1e-9) if isinstance(expected, float) else expected)


@pytest.mark.parametrize("path", FILES, ids=lambda path: f"{path.parent.name}/{path.stem}")
def test_a_stored_model_opens_whole_and_answers_as_it_did(path):
    model, kept = Model.read(path.read_bytes()), json.loads(path.with_suffix(".answers.json").read_bytes())
    written, opened = json.loads(path.read_bytes()), json.loads(model.dump())
    if written["format_version"] == 1:  # which listed them, where later formats pack them
        assert model.predictor.table.T.tolist() == written["predictor"].pop("coefficients")
    assert_close(opened, written | {"format_version": FORMAT_VERSION})
    assert Model.read(model.dump()).dump() == model.dump()
    reply = answer(model, kept["rows"], PredictOptions(**kept["asked"]))
    assert_close(json.loads(orjson.dumps(reply, option=orjson.OPT_SERIALIZE_NUMPY)), kept["reply"])


@pytest.fixture(scope="module")
def current_models():
    return [Model.read(path.read_bytes()) for path in FILES if path.parent.name == f"format-{FORMAT_VERSION}"]


def test_the_current_format_has_a_file_for_each_shape_of_each_family(current_models):
    shapes = get_args(Model.model_fields["shape"].annotation)
    assert {(model.family, model.shape) for model in current_models} == set(product(FAMILIES, shapes))


def test_the_current_format_has_a_file_with_each_kind_of_encoder_and_axis(current_models):
    parts = []
    for model in current_models:
        blueprint, curves = model.predictor.blueprint, model.predictor.curves
        parts += [*blueprint.dense, *blueprint.sparse, *(curves.axes if curves else ())]
    schema = Model.model_json_schema()["$defs"].values()
    kinds = {kind["const"] for part in schema if (kind := part.get("properties", {}).get("kind"))}
    assert {part.kind for part in parts} == kinds


def schemas(node):
    if isinstance(node, dict):
        yield node
    for child in node.values() if isinstance(node, dict) else node if isinstance(node, list | tuple) else ():
        yield from schemas(child)


def test_every_list_in_a_file_stops_at_its_first_wrong_item():
    lists = [each for each in schemas(Model.__pydantic_core_schema__) if each.get("type") in ("list", "tuple", "dict")]
    assert len(lists) > 30 and [each for each in lists if not each.get("fail_fast")] == []

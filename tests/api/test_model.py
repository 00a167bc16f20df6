"""A model as an object: saved, pickled, compared and shown; and the keywords that make one."""

import pickle
from html.parser import HTMLParser
from typing import Literal, get_args, get_origin, get_type_hints

import pytest
from pandas.testing import assert_frame_equal

import fitline
from fitline.api.keywords import PredictKeywords, ReadKeywords, TrainKeywords
from fitline.model.prediction import PredictOptions
from fitline.options import ReadOptions, TrainOptions
from tests.api.frames import homes


def test_a_copy_is_equal_and_another_fit_is_not(library, tmp_path):
    model = library.train(homes())
    answers = model.predict(homes())
    model.save(tmp_path / "model.json")
    for copy in fitline.load(tmp_path / "model.json"), pickle.loads(pickle.dumps(model)), fitline.train(homes()):
        assert copy == model and len({copy, model}) == 1
        assert_frame_equal(copy.predict(homes()), answers, check_exact=True)
        assert_frame_equal(copy.coefficients, model.coefficients)
    assert model != library.train(homes()[1:]) and model != model.equation


def test_a_repr_says_what_the_model_is():
    assert repr(fitline.train([{"x": x % 7, "y": 2 * (x % 7) + 1} for x in range(30)], target="y")).startswith(
        "<fitline.Model y = 1 + 2"
    )


def test_a_notebook_gets_the_report_in_a_frame_of_its_own(library, tmp_path):
    model = library.train(homes().rename(columns={"area": '"><script>&amp;'}))
    tags = []
    parser = HTMLParser()
    parser.handle_starttag = lambda tag, attributes: tags.append((tag, dict(attributes)))
    parser.feed(model._repr_html_())
    model.report(tmp_path / "report.html")
    [(tag, attributes)] = tags
    assert tag == "iframe" and "sandbox" in attributes
    assert attributes["srcdoc"] == (tmp_path / "report.html").read_text(encoding="utf-8")


def test_progress_rises_and_may_cancel():
    fractions = []
    fitline.train(homes(), progress=lambda stage, fraction: fractions.append(fraction))
    assert len(fractions) > 3 and fractions == sorted(fractions) and 0 <= fractions[0] < fractions[-1] <= 1
    with pytest.raises(ZeroDivisionError):
        fitline.train(homes(), progress=lambda stage, fraction: 1 / 0)


def test_an_error_crosses_to_another_process():
    with pytest.raises(fitline.Error) as refusal:
        fitline.train(homes(), target="prise")
    copy = pickle.loads(pickle.dumps(refusal.value))
    assert (str(copy), copy.code, copy.column) == (str(refusal.value), "unknown_column", "prise")


def choices(annotation):
    if get_origin(annotation) is Literal:
        return set(get_args(annotation))
    return {choice for part in get_args(annotation) for choice in choices(part)}


@pytest.mark.parametrize(
    ("keywords", "fields"),
    [
        (ReadKeywords, ReadOptions.model_fields),
        (TrainKeywords, TrainOptions.model_fields),
        (PredictKeywords, ReadOptions.model_fields | PredictOptions.model_fields),
    ],
)
def test_the_keywords_are_the_options(keywords, fields):
    hints = get_type_hints(keywords)
    assert hints.keys() == fields.keys() - {"explain"}
    for name, hint in hints.items():
        assert choices(hint) == choices(fields[name].annotation), name
        assert (type(None) in get_args(hint)) == (fields[name].default is None), name
        if fields[name].annotation in (bool, int):
            assert hint is fields[name].annotation, name


def test_help_describes_every_option():
    assert all(f" {name}: " in fitline.train.__doc__ for name in TrainOptions.model_fields)


def test_an_evaluation_says_when_it_cannot_be_weighted(library):
    table = homes().assign(copies=lambda table: 1 + table.reset_index(drop=True).index.to_numpy() % 3)
    model = library.train(table, target=homes().columns[-1], weights="copies", progress=None)
    assert "not_weighted" not in [notice.code for notice in model.evaluate(table).notices]
    assert "not_weighted" in [notice.code for notice in model.evaluate(homes()).notices]


@pytest.mark.parametrize("features", [[], (), "", [" "]])
def test_an_empty_list_of_features_does_not_mean_all(library, features):
    with pytest.raises(fitline.Error, match="features is empty"):
        library.train(homes(), features=features)


def test_a_model_does_not_overwrite_the_table_that_it_learned_from(library, tmp_path):
    path = tmp_path / "homes.csv"
    homes().to_csv(path, index=False)
    content = path.read_bytes()
    model = library.train(path)
    for write in model.save, model.report:
        with pytest.raises(fitline.Error, match="learned from"):
            write(path)
    assert path.read_bytes() == content

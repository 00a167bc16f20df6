"""Whatever reads users' text does work in proportion to its length.

Each reader gets seeded texts that repeat a short unit, which is what makes a pattern backtrack. Work is this thread's
processor time, which waiting for a busy machine does not add to. Sixteen times the text is 16 times the work if linear
and 256 times if quadratic, and a text counts against a reader only if it passes 100 times on every try.
"""

import ast
import importlib
import random
import re
from contextlib import suppress
from functools import partial
from time import thread_time

import orjson
import pytest

from app import ids
from app.http.arrays import parse_with_arrays
from fitline.data import bounds, cells
from fitline.data.table import Column
from fitline.errors import FitlineError
from fitline.model.answers import answer
from fitline.model.file import Model
from tests.service.support import ROOT

SHORT, LONG = 500, 8000
MOST_GROWTH = 100
NEGLIGIBLE_SECONDS = 0.02
COMMON = ["1", "0", "a", "A", " ", ".", ",", '"', "\n", "(", "é", "年", "\u0316\u0301"]
METHODS = {"match", "fullmatch", "search", "findall", "finditer", "split", "sub"}


def work(read, text):
    started = thread_time()
    with suppress(ValueError, FitlineError):
        read(text)
    return thread_time() - started


def grows_too_fast(read, make, short=SHORT, long=LONG):
    def once():
        seconds = work(read, make(long))
        return seconds > NEGLIGIBLE_SECONDS and seconds > MOST_GROWTH * work(read, make(short))

    return all(once() for _ in range(4))


def worst_text(read, alphabet=(), encode=str):
    """A recipe for a text on which `read` is not linear, or None."""
    rng, letters = random.Random(0), [*COMMON, *alphabet]
    units = letters + ["".join(rng.choices(letters, k=rng.randint(2, 3))) for _ in range(30)]
    for unit in units:
        for start, end in ("", "\0!"), (rng.choice(letters), rng.choice(letters)):
            if grows_too_fast(read, partial(repeated, encode, start, unit, end)):
                return start, unit, end
    return None


def repeated(encode, start, unit, end, count):
    return encode(start + unit * count + end)


def uses_of_patterns():
    """Each `PATTERN.search(...)` and `re.search(pattern, ...)` in the source, with the method that it calls."""
    for path in sorted([*ROOT.glob("app/**/*.py"), *ROOT.glob("core/fitline/**/*.py")]):
        dotted_path = ".".join(path.relative_to(ROOT).with_suffix("").parts)
        module = dotted_path.removeprefix("core.").removesuffix(".__init__")
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.Call) and isinstance(node.func, ast.Attribute) and node.func.attr in METHODS:
                is_inline = ast.unparse(node.func.value) == "re"
                yield module, ast.unparse(node.args[0] if is_inline else node.func.value), node.func.attr, is_inline


def readers_by_pattern():
    readers, tried = {}, set()
    for module, expression, method, is_inline in uses_of_patterns():
        if is_inline or expression.isupper():
            with suppress(NameError):  # made from a local variable
                found = eval(expression, vars(importlib.import_module(module)))
                if is_inline or isinstance(found, re.Pattern):
                    readers[module, expression, method] = re.compile(found)
                    tried.add(re.compile(found))
    # A pattern that is passed around, or kept in a table, is at least matched.
    for module in {module for module, *_ in uses_of_patterns()} - {"app.main"}:
        for name, value in vars(importlib.import_module(module)).items():
            for pattern in list(value.values()) if type(value) is dict and name.isupper() else [value]:
                if isinstance(pattern, re.Pattern) and pattern not in tried:
                    readers[module, f"{name} {pattern.pattern[:20]}", "match"] = pattern
            for held in getattr(value, "__dict__", {}).values() if name.isupper() else ():
                if isinstance(held, re.Pattern):  # an object's own, which it may search with
                    readers[module, name, "search"] = held
    return readers


def applied(pattern, method, text):
    return getattr(pattern, method)(text) if method in ("match", "fullmatch", "search") else pattern.findall(text)


def test_the_check_tells_a_quadratic_pattern_from_a_linear_one():
    assert worst_text(re.compile(r"\d+\.?\d*").fullmatch) is not None
    assert worst_text(re.compile(r"\d+(?:\.\d*)?").fullmatch) is None


def test_every_pattern_is_linear():
    readers, slow = readers_by_pattern(), {}
    for (module, expression, method), pattern in readers.items():
        is_binary = isinstance(pattern.pattern, bytes)
        source = pattern.pattern.decode("latin-1") if is_binary else pattern.pattern
        symbols = sorted({character for character in source if not character.isalnum()})[:25]
        words = re.findall(r"[^\W\d]{2,}", source)[:5]
        encode = str.encode if is_binary else str
        if text := worst_text(partial(applied, pattern, method), symbols + words, encode):
            slow[module, expression, method] = text
    assert len(readers) > 50 and slow == {}


@pytest.mark.parametrize(
    "read",
    [
        partial(cells.read_number, column=Column(name="x", type="number")),
        partial(cells.read_number, column=Column(name="x", type="number", decimal=",", grouped=True, unit="€")),
        partial(cells.read_date, column=Column(name="x", type="date", date_format="%d/%m/%Y %H:%M")),
        cells.read_label,
        bounds.excess,
        lambda text: ids.is_name(ids.canonical(text)),
    ],
    ids=["number", "local-number", "date", "label", "bounds", "name"],
)
def test_every_reader_of_a_cell_is_linear(read):
    assert worst_text(read, ["-", "e", ":", "/", "€", "\uff9e"]) is None


@pytest.fixture(scope="module")
def model(server):
    notes = ["good and cheap food", "slow and cold service", "the food was very good", "never again, far too slow"]
    table = "x,note,y\n" + "".join(f'{row % 7},"{notes[row % 4]} {row}",{row % 4}.5\n' for row in range(80))
    trained = server.train(table, types='{"note": "text"}')
    return Model.read(server.http.get(f"/models/{trained['id']}/file").content)


def test_a_prediction_is_linear_in_its_text_and_its_keys(model):
    assert worst_text(lambda text: answer(model, [{"x": 1, "note": text}])) is None
    assert worst_text(lambda text: answer(model, [{"x": 1, "note": "good", text: 1}])) is None


@pytest.mark.parametrize(
    "rows",
    [
        lambda count: [{"x": 1, "note": "good"} | {f"key {number}": 1 for number in range(count)}],
        lambda count: [{"x" + f"{number:b}".translate({48: " ", 49: "\t"}): 1, "note": ""} for number in range(count)],
    ],
    ids=["unused-keys", "spellings"],
)
def test_a_prediction_is_linear_in_the_number_of_keys(model, rows):
    assert not grows_too_fast(lambda body: answer(model, parse_with_arrays(body)), lambda n: orjson.dumps(rows(n)))

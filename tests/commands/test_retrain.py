"""`fitline retrain`, for which the model's file is what a name is to a server, and `evaluate --by --against`."""

import json
from pathlib import Path

import fitline
from app.commands import retrain
from tests.commands.test_commands import refusal, run  # noqa: F401

# ruff: noqa: F811


def test_a_promotion_replaces_the_file_and_keeps_the_old_one(run):
    old = Path("model.json").read_bytes()
    assert "was not saved" in run("retrain model.json shops.csv")
    assert "stays as it was" in run("retrain model.json shops.csv --features town --promote unless_worse -o worse.json")
    assert Path("model.json").read_bytes() == old and fitline.load("worse.json").features == ["town"]

    reply = json.loads(run("retrain model.json shops.csv --l2 0.0001 --promote unless_worse --json"))
    assert reply["promotion"]["promoted"] and fitline.load("model.json") == fitline.train("shops.csv", l2=0.0001)
    assert Path("model.previous.json").read_bytes() == old
    assert "would overwrite" in refusal(run, "retrain model.json shops.csv -o model.json")

    printed = run("evaluate model.json shops.csv --by town --against worse.json")
    assert "It is better than worse.json" in printed and "Quito" in printed


def test_flags_override_in_both_directions(run):
    run("retrain model.json shops.csv --no-intercept --max-iter 50 -o a.json")
    options = json.loads(run("retrain a.json shops.csv --json"))["options"]
    assert (options["intercept"], options["max_iter"]) == (False, 50)
    options = json.loads(run("retrain a.json shops.csv --intercept --reset max-iter --json"))["options"]
    assert (options["intercept"], options["max_iter"]) == (True, None)


def test_a_file_that_changed_meanwhile_stays(run, monkeypatch):
    other, retrain_on = fitline.train("shops.csv", degree=2), retrain.retrain_on

    def overtaken(*arguments):
        other.save("model.json")
        return retrain_on(*arguments)

    monkeypatch.setattr(retrain, "retrain_on", overtaken)
    assert "someone else changed" in run("retrain model.json shops.csv --promote unless_worse")
    assert fitline.load("model.json") == other

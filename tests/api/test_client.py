"""What only a client has: keys, names, jobs, and a server that may be away."""

import os
import pickle
import subprocess
import sys

import httpx
import pytest
from pandas.testing import assert_frame_equal

import fitline
from fitline.errors import InvalidOption, UnknownColumn
from tests.api.frames import homes
from tests.service.support import ENDLESS, Server, free_port, line, until
from tests.support import sample


def test_a_model_keeps_its_answers_when_its_name_moves(client):
    first = client.train(homes(), name="房价")
    held = client.model("房价")
    second = client.upload(fitline.train(homes(), features="area"), name="房价")
    assert held == first != second and client.model("房价").id == second.id
    client.set_name("房价", first.id)
    assert client.names()["房价"] == first.id


def test_a_change_of_names_can_say_what_it_expects(client):
    first, second = client.train(homes(), name="draft", only_from=""), client.train(homes())
    for change in (
        lambda: client.set_name("draft", second.id, only_from=""),
        lambda: client.retrain("draft", homes(), name="draft", only_from=second.id),
    ):
        with pytest.raises(fitline.Error, match="Someone else moved") as refused:
            change()
        assert refused.value.code == "name_moved"
    client.set_name("final", first.id, only_from="", replaces="draft")
    assert client.names()["final"] == first.id and "draft" not in client.names()


def test_costs_and_clusters_reach_the_server(client):
    table = sample("logistic").assign(firm=[row % 40 for row in range(400)])
    options = {"target": "y", "cluster": "firm", "costs": {"false_positive": 1, "false_negative": 4}}
    served, local = client.train(table, **options), fitline.train(table, **options)
    assert_frame_equal(served.column_tests, local.column_tests)
    assert list(served.column_tests.df) == [1, 1, 1, 2]
    assert served.evaluate(table).metrics["cost"] == pytest.approx(local.metrics.train["cost"])


def test_the_servers_refusals_keep_their_codes_and_classes(client):
    with pytest.raises(fitline.Error) as refusal:
        client.model("nobody")
    assert refusal.value.code == "model_not_found"
    with pytest.raises(UnknownColumn):
        client.train(homes(), target="prise")


def test_keys_sources_and_cancelling(tmp_path):
    (tmp_path / "lake").mkdir()
    (tmp_path / "lake" / "line.csv").write_text(line(rows=10_000))
    sources = f'{{"lake": "{tmp_path / "lake"}"}}'
    with Server(tmp_path, api_key="full-" * 8, predict_key="less-" * 8, sources=sources) as server:
        owner = fitline.Client(server.url, key="full-" * 8 + "\n")
        model = owner.train(homes(), name="homes")
        assert b"full-" not in pickle.dumps(model) and "full-" not in repr(owner) + repr(model)

        limited = fitline.Client(server.url, key="less-" * 8).model("homes")
        assert_frame_equal(limited.predict(homes()), model.predict(homes()))
        for refused, code in (limited.to_dict, "forbidden"), (fitline.Client(server.url).names, "unauthorized"):
            with pytest.raises(fitline.Error) as refusal:
                refused()
            assert refusal.value.code == code

        from_source = owner.train(source="lake", path="line.csv")
        assert from_source.predict([{"x": 2}]).prediction[0] == pytest.approx(5)

        def interrupt(stage, fraction):
            if fraction > 0:
                raise KeyboardInterrupt

        with pytest.raises(KeyboardInterrupt):
            owner.train(tmp_path / "lake" / "line.csv", name="homes", progress=interrupt, **ENDLESS)
        until(lambda: any(event["outcome"] == "cancelled" for event in server.events("training")))
        assert owner.names() == {"homes": model.id}


def test_a_server_that_is_not_there_is_named_without_its_password():
    address = f"127.0.0.1:{free_port()}"
    with pytest.raises(fitline.Error, match=f"no answer from http://{address}") as refusal:
        fitline.Client(f"http://me:secret@{address}").names()
    assert refusal.value.code == "server_unreachable"
    with pytest.raises(fitline.Error, match="must start with http"):
        fitline.Client(address)


FORKING_PROGRAM = """
import multiprocessing, sys
import fitline

model = fitline.Client(sys.argv[1], timeout=20).train([{"x": x, "y": 2 * x} for x in range(10)])

def answers(first):
    return [round(model.predict([{"x": x}]).prediction[0]) for x in range(first, first + 50)]

with multiprocessing.get_context("fork").Pool(3) as pool:
    parts = pool.map(answers, [0, 50, 100])
assert sum(parts, []) + answers(150) == list(range(0, 400, 2))
"""


@pytest.mark.skipif(not hasattr(os, "fork"), reason="It needs fork")
def test_forked_processes_each_get_their_own_answers(server):
    subprocess.run([sys.executable, "-c", FORKING_PROGRAM, server.url], check=True, timeout=120)


def test_a_model_outlives_the_with_of_its_client(server):
    with fitline.Client(server.url) as closed:
        model = closed.train(homes())
    assert len(model.predict(homes())) == len(homes())


@pytest.mark.parametrize("name", ["", "..", "a/b", "a b"])
def test_a_bad_name_is_refused_and_leaves_no_model(client, server, name):
    before = httpx.get(f"{server.url}/models").json()
    with pytest.raises(InvalidOption, match="cannot be a name"):
        client.upload(fitline.train(homes()), name=name)
    assert httpx.get(f"{server.url}/models").json() == before


def test_a_proxys_sign_in_page_is_no_success(monkeypatch):
    monkeypatch.setattr(httpx.HTTPTransport, "handle_request", lambda *_: httpx.Response(200, html="<p>Sign in"))
    with pytest.raises(fitline.Error, match="not as fitline does"):
        fitline.Client(f"http://127.0.0.1:{free_port()}").set_name("prod", "m_1")

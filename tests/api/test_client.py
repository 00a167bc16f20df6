"""What only a client has: keys, names, jobs, and a server that may be away."""

import pickle

import pytest
from pandas.testing import assert_frame_equal

import fitline
from fitline.errors import UnknownColumn
from tests.api.frames import homes
from tests.service.support import ENDLESS, Server, free_port, line, until


def test_a_model_keeps_its_answers_when_its_name_moves(client):
    first = client.train(homes(), name="房价")
    held = client.model("房价")
    second = client.upload(fitline.train(homes(), features="area"), name="房价")
    assert held == first != second and client.model("房价").id == second.id
    client.set_name("房价", first.id)
    assert client.names()["房价"] == first.id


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

"""A change of names that says what it expects happens whole, or not at all."""

import pytest

from app.store.folder import Folder
from app.store.models import ModelStore
from tests.service.support import add, line, ok, refusal
from tests.support import fit, sample


def names(server):
    return ok(server.http.get("/names"))["names"]


def test_a_name_changes_only_from_what_was_expected(server):
    first, second = server.train(name="expected")["id"], server.train()["id"]
    before = names(server)
    for name, condition in [
        ("expected", {"only_from": ""}),
        ("expected", {"only_from": second}),
        ("fresh", {"only_from": first}),
        ("fresh", {"replaces": "expected"}),
    ]:
        refusal(server.http.put(f"/names/{name}", json={"model_id": second, **condition}), 409, "name_moved")
    refusal(server.http.delete("/names/expected", params={"only_from": second}), 409, "name_moved")
    assert names(server) == before

    ok(server.predict("expected"))
    ok(server.http.put("/names/fresh", json={"model_id": first, "only_from": "", "replaces": "expected"}))
    refusal(server.predict("expected"), 404)
    assert names(server)["fresh"] == first
    ok(server.http.delete("/names/fresh", params={"only_from": first}), 204)


def test_a_model_goes_with_the_names_that_were_given_and_no_others(server):
    model_id, other = server.train(name="doomed")["id"], server.train(name="spared")["id"]
    refusal(server.http.delete(f"/models/{model_id}", params={"name": "spared"}), 409, "model_in_use")
    ok(server.http.delete(f"/models/{model_id}", params={"name": ["doomed", "spared"]}), 204)
    assert "doomed" not in names(server) and names(server)["spared"] == other


def test_a_model_that_cannot_be_erased_keeps_its_names(tmp_path):
    class Undeleting(Folder):
        def delete(self, key):
            raise OSError("the disk is read-only")

    store = ModelStore(Undeleting(tmp_path))
    model_id = add(store, fit(sample("linear")), "kept")
    with pytest.raises(OSError, match="read-only"):
        store.delete(model_id, ["kept"])
    assert store.names() == {"kept": model_id}


def test_a_training_is_refused_at_once_if_its_name_is_not_as_expected(server):
    holder = server.train(name="claimed", only_from="none")["id"]
    refusal(server.upload("/train", line(), name="claimed", only_from="none"), 409, "name_moved")
    refusal(server.upload("/train", line(), name="claimed", only_from="claimed"), 422, "invalid_option")
    refusal(server.upload("/train", line(), only_from=holder), 422, "invalid_option")
    assert server.model_ids()[0] == holder
    assert server.train(name="claimed", only_from=holder)["id"] == names(server)["claimed"] != holder


def test_only_from_beside_promote_is_refused_with_advice_that_works(server):
    holder = server.train(name="promoted")["id"]
    reply = server.upload("/models/promoted/retrain", line(), promote="unless_worse", only_from=holder)
    refusal(reply, 422, "invalid_option")
    assert reply.json()["detail"].endswith("Leave only_from unset.")
    ok(server.upload("/models/promoted/retrain", line(), promote="unless_worse"), 201)

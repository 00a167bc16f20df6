"""`fitline serve`: its flags, its complaints, and what it keeps out of the serving process."""

import os
import subprocess
import sys

import pytest

from app import cli
from app.commands import serve
from tests.service.support import Server, ok


@pytest.fixture
def launch(monkeypatch, tmp_path):
    """Runs the command up to the point where it would listen, and gives the options it would listen with."""
    monkeypatch.setattr(os, "environ", {"FITLINE_STORE": str(tmp_path)})

    def launch(*flags, **env):
        os.environ.update(env)
        monkeypatch.setattr(sys, "argv", ["fitline", "serve", *flags])
        monkeypatch.setattr(serve.uvicorn, "run", lambda app, **options: listening.update(options))
        cli.main()
        return listening

    listening = {}
    return launch


def test_a_flag_beats_its_variable(launch):
    listening = launch("--port", "9001", FITLINE_PORT="9002", FITLINE_WORKERS="3")
    assert (listening["host"], listening["port"], listening["workers"]) == ("127.0.0.1", 9001, 3)
    assert "FITLINE_API_KEY" not in os.environ


@pytest.mark.parametrize("env", [{}, {"FITLINE_API_KEY": ""}])
def test_a_public_address_never_goes_without_a_key(launch, capsys, env):
    launch("--host", "0.0.0.0", **env)
    key = os.environ["FITLINE_API_KEY"]
    assert len(key) >= 32 and key in capsys.readouterr().out


@pytest.mark.parametrize(("name", "value"), [("FITLINE_MAX_QUEUE", "many"), ("FITLINE_STORE", "ftp://models")])
def test_a_bad_setting_is_named(launch, name, value):
    with pytest.raises(SystemExit, match=name):
        launch(**{name: value})


def test_a_missing_extra_is_named(launch, monkeypatch):
    monkeypatch.setitem(sys.modules, "boto3", None)
    monkeypatch.delitem(sys.modules, "app.store.s3", raising=False)
    with pytest.raises(SystemExit, match="extra `s3`"):
        launch("--store", "s3://models")


def test_it_runs_beside_another_projects_app_and_core(tmp_path):
    for package in "app", "core":
        (tmp_path / package).mkdir()
        (tmp_path / package / "__init__.py").write_text("raise SystemExit('the wrong package')")
    with Server(tmp_path) as server:
        ok(server.predict(server.train()["id"]))


def test_the_serving_process_imports_nothing_heavy(tmp_path):
    program = "import sys, app.main; print(*{'pandas', 'pyarrow', 'scipy', 'numba', 'matplotlib'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", program], cwd=tmp_path, text=True).split() == []

"""What an operator sets up: the extras, and the Kubernetes example."""

import subprocess
import sys

import pytest
import yaml
from pydantic import SecretStr

from app.http.access import is_open
from app.settings import PREFIX, Settings
from app.workers.origins import InSource, Workspace
from app.workers.tasks import Train
from fitline.errors import FitlineError
from fitline.options import TrainOptions
from fitline.workflows.progress import ignore_progress
from tests.service.support import ROOT, ok


@pytest.mark.parametrize(
    ("extra", "library", "adapter", "location"),
    [
        ("s3", "boto3", "fitline.read.sources.bucket", "s3://lake"),
        ("sql", "sqlalchemy", "fitline.read.sources.database", "sqlite://"),
        ("dask", "distributed", "fitline.executors.cluster", None),
    ],
)
def test_a_missing_extra_is_named(extra, library, adapter, location, parts, tmp_path, monkeypatch, s3_env):
    monkeypatch.setitem(sys.modules, library, None)
    for module in adapter, "fitline.s3":
        monkeypatch.delitem(sys.modules, module, raising=False)
    monkeypatch.delattr("fitline.s3", raising=False)
    origin = InSource(
        Workspace.of(tmp_path, Settings()), "lake", SecretStr(location or str(parts)), "*", "tcp://127.0.0.1"
    )
    with pytest.raises(FitlineError, match=f"needs the extra `{extra}`"):
        Train(origin, TrainOptions())(ignore_progress)


def test_an_upload_imports_no_extra():
    program = "import sys, app.api, app.workers.tasks as tasks; tasks.rehearse(); print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=True).stdout.split()
    assert "fitline.executors.spill" in loaded and not {"boto3", "sqlalchemy", "dask", "distributed"} & set(loaded)


def test_the_kubernetes_example_uses_real_settings_and_open_routes(server):
    deployment, _ = yaml.safe_load_all((ROOT / "examples" / "kubernetes.yaml").read_text())
    [container] = deployment["spec"]["template"]["spec"]["containers"]
    settings = Settings(**{item["name"].removeprefix(PREFIX).lower(): item["value"] for item in container["env"]})
    assert settings.port == container["ports"][0]["containerPort"]
    for probe in "startupProbe", "readinessProbe", "livenessProbe":
        assert is_open(path := container[probe]["httpGet"]["path"]) and ok(server.http.get(path))

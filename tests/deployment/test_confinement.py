"""A read-only installation, and a quota of processor time."""

import os
import stat
import subprocess
import sys

import pytest

from fitline.executors import processors
from tests.service.support import ROOT

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="these are Linux's restrictions")

PROGRAM = """
from numba import types
from fitline.numerics.compiled import function_pointer, kernel

@kernel(types.float64)
def double(x):
    return 2 * x

def nothing():
    pass

function_pointer(types.void(), nothing)
print(double(21.0), "cached" if double.stats.cache_hits else "compiled")
"""


@pytest.fixture
def run(tmp_path):
    """Runs a kernel that can be cached neither beside its source nor at home. Files in the way stop even root."""
    (tmp_path / "program.py").write_text(PROGRAM)
    for obstacle in "__pycache__", "home":
        (tmp_path / obstacle).touch()

    def run_with(temp):
        env = {"PYTHONPATH": str(ROOT / "core"), "HOME": str(tmp_path / "home"), "TMPDIR": str(temp)}
        return subprocess.check_output([sys.executable, tmp_path / "program.py"], env=env, text=True).strip()

    return run_with


def test_a_read_only_installation_caches_in_a_private_folder(run, tmp_path):
    assert [run(tmp_path), run(tmp_path)] == ["42.0 compiled", "42.0 cached"]
    assert stat.S_IMODE((tmp_path / f"fitline-kernels-{os.getuid()}").stat().st_mode) == 0o700


def test_with_nowhere_to_write_kernels_still_run(run, tmp_path):
    assert run(tmp_path / "home") == "42.0 compiled"


@pytest.mark.parametrize("flaw", ["open", "link", "foreign"])
def test_a_cache_that_another_user_could_have_written_is_not_loaded(run, tmp_path, flaw):
    if flaw == "foreign" and os.getuid():
        pytest.skip("only root can give a folder away")
    folder = tmp_path / f"fitline-kernels-{os.getuid()}"
    run(tmp_path)
    if flaw == "open":
        folder.chmod(0o777)
    elif flaw == "link":
        folder.symlink_to(folder.rename(tmp_path / "elsewhere"))
    else:
        os.chown(folder, 12345, -1)
    assert run(tmp_path) == "42.0 compiled"


def version_1(quota):
    return {"cpu/cpu.cfs_quota_us": f"{quota}\n", "cpu/cpu.cfs_period_us": "100000\n"}


@pytest.mark.parametrize(
    ("membership", "files", "cores"),
    [
        ("0::/", {"cpu.max": "200000 100000\n"}, 2),
        ("0::/", {"cpu.max": "250000 100000\n"}, 3),
        ("0::/", {"cpu.max": "10000 100000\n"}, 1),
        ("0::/", {"cpu.max": "max 100000\n"}, 64),
        ("0::/", {"cpu.max": "9000000 100000\n"}, 64),
        ("0::/pod/app", {"pod/cpu.max": "400000 100000\n", "pod/app/cpu.max": "max 100000\n"}, 4),
        ("5:cpuset:/other\n4:cpu,cpuacct:/docker/3f2a\n0::/", version_1(300_000), 3),
        ("4:cpu,cpuacct:/", version_1(-1), 64),
        (None, {}, 64),
    ],
)
def test_threads_follow_the_quota(membership, files, cores, tmp_path, monkeypatch):
    for name, text in (files | ({"own": membership} if membership else {})).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    monkeypatch.setattr(processors, "OWN_GROUPS", tmp_path / "own")
    monkeypatch.setattr(processors, "GROUPS", tmp_path)
    monkeypatch.setattr(os, "sched_getaffinity", lambda pid: range(64))
    assert processors.usable_cores() == cores

"""A real server, database or bucket for any test that wants one."""

import subprocess

import pytest

pytest.register_assert_rewrite("tests.service.support", "tests.sales")

from tests.outside import bucket, mariadb, postgres, s3_env, s3_port  # noqa: E402, F401
from tests.sales import sales, write_parts  # noqa: E402
from tests.service.support import FITLINE, Server  # noqa: E402


@pytest.fixture(scope="session", autouse=True)
def compiled_kernels():
    """Otherwise every server would start a second worker to compile them."""
    subprocess.run([FITLINE, "warm"], check=True)


@pytest.fixture(scope="session")
def parts(tmp_path_factory):
    return write_parts(sales(), tmp_path_factory.mktemp("lake") / "sales")


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("server")) as running:
        yield running

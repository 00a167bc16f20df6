"""A real server for any test that wants one."""

import pytest

pytest.register_assert_rewrite("tests.service.support")

from tests.service.support import Server  # noqa: E402


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("server")) as running:
        yield running

import pytest

import fitline


@pytest.fixture(scope="module")
def client(server):
    with fitline.Client(server.url) as connected:
        yield connected


@pytest.fixture(scope="module", params=["here", "over HTTP"])
def library(request):
    """`fitline` itself, and a client: both must pass the same tests."""
    return fitline if request.param == "here" else request.getfixturevalue("client")

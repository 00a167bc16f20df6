import pytest

from fitline.model.file import Model
from tests.service.support import shops


@pytest.fixture(scope="session")
def linear(server):
    return server.train(shops())["id"]


@pytest.fixture(scope="session")
def model(server, linear):
    return Model.read(server.http.get(f"/models/{linear}/file").content)


@pytest.fixture(scope="session")
def classifier(server):
    return server.train(shops(classes=True))["id"]


@pytest.fixture(params=["folder", "s3"])
def location(request, tmp_path):
    """An empty store of each kind."""
    return request.getfixturevalue("bucket") if request.param == "s3" else str(tmp_path / "shared")

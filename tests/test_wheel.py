"""What an installation gets, as opposed to a checkout."""

import zipfile

import pytest

from tests.service.support import ROOT


def test_the_wheel_holds_every_file_that_the_code_reads(tmp_path):
    builder = pytest.importorskip("hatchling.builders.wheel").WheelBuilder(str(ROOT))
    [wheel] = builder.build(directory=str(tmp_path), versions=["standard"])
    with zipfile.ZipFile(wheel) as archive:
        packed = {name for name in archive.namelist() if ".dist-info/" not in name}

    places = {"app": "app", "core/fitline": "fitline", "examples": "app/web/examples"}
    expected = {
        f"{place}/{path.relative_to(ROOT / folder).as_posix()}"
        for folder, place in places.items()
        for path in (ROOT / folder).rglob("*")
        if path.is_file() and "__pycache__" not in path.parts
    }
    assert packed == expected and "fitline/py.typed" in packed

"""Many files are one table, errors name the file, and a path stays inside its source."""

import json
import os
import pickle

import boto3
import pandas as pd
import pytest

from fitline.data.table import Column
from fitline.errors import FitlineError, InvalidOption, SourceUnavailable
from fitline.executors.blocks import Threads
from fitline.options import ReadOptions
from fitline.progress import ignore_progress
from fitline.read.grid import Limits
from fitline.read.sources.bucket import Bucket
from fitline.read.sources.files import read_files
from fitline.read.sources.folder import Folder
from fitline.read.sources.paths import find
from tests.read.helpers import values
from tests.sales import FITS, assert_same, fit, from_source, read, sales, upload
from tests.service.support import Server, free_port, line, ok, refusal

TREE = ["a.csv", "b[1].csv", "_SUCCESS", "2024/a.csv", "2024/.a.crc", "2024/may/b.csv", "2025/a.parquet", "_old/a.csv"]


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text, encoding="utf-8")
    return folder


@pytest.fixture(params=["folder", "s3"])
def place(request, tmp_path):
    files = dict.fromkeys(TREE, "x") | {"empty.csv": ""}
    if request.param == "folder":
        return Folder(write(write(tmp_path, {"data2/a.csv": "x"}) / "data", files))
    request.getfixturevalue("s3_env")
    return Bucket(upload(files | {"2024/": ""}))


def test_paths_find_what_they_name_and_nothing_outside(place):
    for path, expected in {
        "a.csv": ["a.csv"],
        "b[1].csv": ["b[1].csv"],
        "*.csv": ["a.csv", "b[1].csv"],
        "./202?/a.*": ["2024/a.csv", "2025/a.parquet"],
        "2024": ["2024/a.csv", "2024/may/b.csv"],
        "**/**/a.csv": ["2024/a.csv", "a.csv"],
        "2024/*/*.csv": ["2024/may/b.csv"],
        "_old/": ["_old/a.csv"],
    }.items():
        assert [file.path for file in find(place, path)] == expected, path
    for path in "../data2/a.csv", "2024/../../data2", "/a.csv", "[.][.]/*", ".?/data2", "..\\data2", "a\0", "nothing":
        with pytest.raises(InvalidOption):
            find(place, path)


def test_a_link_may_not_lead_out_and_one_inside_counts_once(tmp_path):
    root = write(tmp_path, {"private/pay.csv": "x", "lake/2024/a.csv": "x", "lake/other/b.csv": "x"}) / "lake"
    (root / "2024/again").symlink_to(root / "2024")
    (root / "latest").symlink_to(root / "2024")
    (root / "other/out").symlink_to(tmp_path / "private")
    (root / "out.csv").symlink_to(tmp_path / "private/pay.csv")
    os.mkfifo(root / "2024/pipe.csv")
    assert [file.path for file in find(Folder(root), "[2l]*/**/*.csv")] == ["2024/a.csv"]
    for path in "out.csv", "other/out/*", "other/out/nothing.csv", "other", "**":
        with pytest.raises(InvalidOption, match="leads out") as refused:
            find(Folder(root), path)
        assert "pay" not in refused.value.detail


def test_a_file_that_changes_after_it_was_listed_is_refused(tmp_path, s3_env):
    folder, bucket = Folder(write(tmp_path, {"a.csv": "x"})), Bucket(url := upload({"a.csv": "x"}))
    listed = [(place, find(place, "a.csv")[0]) for place in (folder, bucket)]
    write(tmp_path, {"a.csv": "longer"})
    boto3.Session().client("s3").put_object(Bucket=url.split("/")[2], Key="data/a.csv", Body="y")
    for place, file in listed:
        with pytest.raises(SourceUnavailable, match="changed"), place.fetch(file):
            pass
    assert b"dummy" not in pickle.dumps(bucket)


@pytest.mark.parametrize("name", ["linear", "logistic", "text"])
def test_files_of_other_formats_orders_and_levels_are_one_table(parts, tmp_path, name):
    sales().to_csv(tmp_path / "whole.csv", index=False)
    assert_same(fit(parts, **FITS[name]), fit(tmp_path, **FITS[name]))


def test_types_are_settled_over_all_files(tmp_path):
    pd.DataFrame({"rooms": [1, 2, 2], "area": [30.5, 41.0, None]}).to_parquet(tmp_path / "a.parquet")
    write(
        tmp_path,
        {
            "b.csv": "rooms,area\n",
            "c.csv": "Flats in May\n\narea;rooms\n50,5;3+\n60,25;2\n",
            "d.csv": "rooms,area\n,\n",
        },
    )
    table = read(tmp_path)
    rooms = table.blocks.gather(lambda rows: [rows.labels["rooms"].values[code] for code in rows.labels["rooms"].codes])
    assert rooms == [["1", "2", "2"], ["3+", "2"]]
    assert table.blocks[1].number("area").tolist() == [50.5, 60.25] and table.blocks[1].start == 3
    assert "lines 1 of 'c.csv', 2 of 'c.csv', 2 of 'd.csv'" in table.notices[0].message


def test_durations_reach_a_models_unit_in_any_order_of_columns(tmp_path):
    frame = pd.DataFrame({"wait": pd.to_timedelta([30, 90], unit="min"), "fee": [2.5, 4.0]})
    frame.to_parquet(tmp_path / "a.parquet")
    frame[["fee", "wait"]].to_parquet(tmp_path / "b.parquet")
    known = [Column(name="wait", type="number", unit="minutes"), Column(name="fee", type="number")]
    place = Folder(tmp_path)
    table = read_files(place, find(place, "*"), ReadOptions(), Limits(), Threads(), ignore_progress, known)
    assert values(table) == {"wait": [30, 90, 30, 90], "fee": [2.5, 4, 2.5, 4]}


@pytest.mark.parametrize(
    ("second", "options", "expected", "number"),
    [
        (line() + "1,2,3\n", {}, "In 'b.csv': Line 32 has more values", 32),
        (line() + "soon,2\n", {}, "line 32 of 'b.csv' has 'soon'", 32),
        (line() + "1,-2\n", {"target": "log(y)"}, "on line 32 of 'b.csv'", 32),
        (line().replace("x,y", "x,z"), {}, "In 'b.csv': There is no column 'y', as in 'a.csv'", None),
        ("x,y,z\n1,2,3\n4,5,6\n", {}, "In 'b.csv': 'a.csv' has no 'z'", None),
        ("PAR1\0\0\0", {}, "In 'b.csv': The Parquet file is cut short", None),
    ],
    ids=["long row", "stray text", "no log", "lacking", "extra", "damaged"],
)
def test_an_error_names_the_file_and_its_line(tmp_path, second, options, expected, number):
    with pytest.raises(FitlineError) as refused:
        fit(write(tmp_path, {"a.csv": line(), "b.csv": second, "c.csv": line()}), **options)
    assert expected in refused.value.detail and refused.value.line == number


def test_sources_over_http(parts, tmp_path, s3_env):
    bucket = upload({f"sales/{path.name}": path.read_bytes() for path in parts.iterdir()})
    sources = {"files": str(parts.parent), "lake": bucket, "gone": str(tmp_path / "gone"), "void": "s3://no-bucket"}
    with Server(tmp_path, env=s3_env, sources=json.dumps(sources), api_key="full", predict_key="some") as server:
        for source in "files", "lake":
            model = ok(from_source(server, source, path="sales/part-*", **FITS["linear"]), 201)
            assert_same(model, fit(parts, **FITS["linear"]))
            assert model["source"]["filename"] == f"{source}:sales/part-*"
        job = ok(from_source(server, "lake", path="sales/part-01.parquet", target="amount", background=True), 202)
        assert server.outcome(job["id"])["status"] == "succeeded"

        multipart = {"source": (None, "files"), "path": (None, "sales"), "features": (None, "x"), "file": ("", b"")}
        assert ok(server.http.post("/train", files=multipart), 201)["rows"]["read"] == 6000

        assert "'files'" in refusal(from_source(server, bucket, path="*"), 422, "invalid_option")["detail"]
        for fields in {}, {"table": "sales"}, {"path": "*", "table": "sales"}, {"path": "../x"}, {"path": str(parts)}:
            refusal(from_source(server, "files", **fields), 422, "invalid_option")
        refusal(
            server.http.post("/train", files={"file": line()}, data={"source": "files", "path": "*"}),
            422,
            "invalid_request",
        )
        refusal(server.http.post("/train", files={"file": line()}, data={"path": "*"}), 422, "invalid_option")
        for source in "gone", "void":
            detail = refusal(from_source(server, source, path="*"), 503, "source_unavailable")["detail"]
            assert sources[source] not in detail
        server.http.headers["Authorization"] = "Bearer some"
        refusal(from_source(server, "files", path="sales"), 403)


def test_an_unreachable_bucket_is_named_by_kind(s3_env, monkeypatch):
    monkeypatch.setenv("AWS_ENDPOINT_URL_S3", f"http://127.0.0.1:{free_port()}")
    with pytest.raises(SourceUnavailable, match=r"cannot be read \(EndpointConnectionError\)\.$"):
        find(Bucket("s3://lake/data"), "*")

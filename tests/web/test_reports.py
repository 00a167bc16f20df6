"""Reports and charts over HTTP, for every kind of model."""

import re
import subprocess
import sys
from html.parser import HTMLParser
from xml.etree.ElementTree import fromstring

import httpx
import pytest

from app.web.page import EXAMPLES
from tests.report.tables import cases, example, table
from tests.service.support import ROOT, Server, ok, refusal, shops

CASES = cases()


def charts_of(model):
    """A report shows importance as a list of the columns, each of which opens its own chart."""
    return sorted(set(model["plots"]) - {"importance"})


class Document(HTMLParser):
    def __init__(self, response):
        super().__init__()
        assert response.status_code == 200, response.text
        self.tags, self.attributes, self.text = set(), [], ""
        self.feed(response.text)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.attributes += attributes

    def handle_data(self, data):
        self.text += "" if self.lasttag == "style" else data

    def values(self, name):
        return [value for key, value in self.attributes if key == name]


@pytest.mark.parametrize("case", CASES)
def test_a_report_has_every_chart_that_applies_and_needs_nothing_else(server, case):
    content, options, plots = CASES[case]
    model = server.train(content, **options)
    assert sorted(model["plots"]) == sorted(plots.split())
    report = Document(server.http.get(f"/models/{model['id']}/report"))
    assert sorted(report.values("data-kind")) == charts_of(model)
    assert not report.tags & {"script", "img", "link"} and not report.values("style") and not report.values("onerror")
    assert {link.removeprefix("#") for link in report.values("href")} <= set(report.values("id"))
    assert not re.search(r"\b(nan|inf)\b", report.text, re.IGNORECASE)
    assert model["equation"].splitlines()[0] in report.text


def test_a_chart_is_well_formed_and_keeps_names_as_text(server):
    content, options, _ = CASES["hostile classes"]
    model = server.train(content, **options)
    reply = server.http.get(f"/models/{model['id']}/plots/boundary.svg")
    assert reply.headers["content-type"] == "image/svg+xml"
    assert reply.headers["content-security-policy"].startswith("default-src 'none'")
    texts = [element.text for element in fromstring(reply.content).findall(".//{*}text")]
    assert {"上海", "_Quito", "</text><…cript>"} <= set(texts)
    assert any(re.fullmatch(r"\$a\$ +\$b\$", text) for text in texts)
    assert any(re.fullmatch("每平方米.*….*gesellschaft", text) for text in texts)


def test_a_large_table_draws_a_bounded_number_of_points(server):
    model = server.train(table({"x": range(30_000), "y": [row * 7 % 1001 for row in range(30_000)]}), features="x")
    chart = fromstring(server.http.get(f"/models/{model['id']}/plots/predicted.svg").content)
    assert len(chart.findall(".//{*}use")) == 2000


def test_an_imported_model_has_only_the_charts_that_need_no_rows(server):
    trained = server.train(shops(classes=True))
    imported = ok(server.http.post("/models", content=server.http.get(f"/models/{trained['id']}/file").content), 201)
    assert "roc" in trained["plots"]
    assert imported["plots"] == ["importance", "coefficients", "effect-1", "effect-2", "confusion", "lift", "loss"]
    for model in trained, imported:
        assert ok(server.http.get(f"/models/{model['id']}")) == model
        assert sorted(Document(server.http.get(f"/models/{model['id']}/report")).values("data-kind")) == charts_of(
            model
        )
    for kind in "roc", "pie":
        assert "'confusion'" in refusal(server.http.get(f"/models/{imported['id']}/plots/{kind}.svg"), 404)["detail"]


def test_a_model_that_was_stripped_before_its_import_is_still_shown(server):
    file = ok(server.http.get(f"/models/{server.train(shops(classes=True))['id']}/file"))
    file["coefficients"] = []
    file["metrics"] |= {"train": {}, "validation": None, "baseline": {}}
    file["fit"]["history"] = []
    model_id = ok(server.http.post("/models", json=file), 201)["id"]
    assert "No term has an estimate" in Document(server.http.get(f"/models/{model_id}/report")).text
    assert "loss" in Document(server.http.get(f"/comparison?models={model_id},{model_id}")).values("data-kind")


def test_damage_to_a_sample_costs_only_its_charts(server):
    model_id = server.train()["id"]
    (server.store / "samples" / f"{model_id}.json").write_text('{"actual": [1')
    assert Document(server.http.get(f"/models/{model_id}/report")).values("data-kind") == ["coefficients"]
    (server.store / f"{model_id}.json").write_text("{")
    refusal(server.http.get(f"/models/{model_id}/report"), 500, "model_damaged")
    ok(server.http.delete(f"/models/{model_id}"), 204)


def test_columns_say_what_a_form_needs(server):
    rows = range(900)
    labels = [f"shop {row % 150}" if row % 3 else "zoo" for row in rows]
    labels[1::9] = [f"stall {row % 25}" for row in range(100)]
    days = [f"{row % 28 + 1}.01.2024" for row in rows]
    model = server.train(
        table({"x": [f"{row % 9} €" for row in rows], "day": days, "shop": labels, "y": rows}), target="y"
    )
    x, day, shop, y = model["columns"]
    assert (x["low"], x["median"], x["high"], x["unit"]) == (0, 4, 8, "€")
    assert (day["low"], day["high"], day["date_format"]) == ("2024-01-01", "2024-01-28", "%d.%m.%Y")
    assert (len(shop["levels"]), shop["level_count"], shop["commonest"]) == (100, len(set(labels)), "zoo")
    assert "zoo" in shop["levels"] and set(y) == {"name", "type", "role", "missing"}
    assert b"level_count" not in server.http.get(f"/models/{model['id']}/file").content


def test_unlike_models_are_shown_together_but_not_ranked(server):
    ids = [server.train(shops())["id"], server.train(shops(classes=True))["id"]]
    page = Document(server.http.get("/comparison", params={"models": ",".join(ids)}))
    assert "cannot be ranked" in page.text and "mark" not in page.tags and page.values("data-kind") == []
    refusal(server.http.get("/comparison", params={"models": ids[0]}), 422, "invalid_request")
    refusal(server.http.get("/comparison", params={"models": f"{ids[0]},nobody"}), 404, "model_not_found")


def test_the_page_is_open_but_reports_need_the_key(tmp_path):
    with Server(tmp_path, api_key="key") as server, httpx.Client(base_url=server.url, trust_env=False) as anonymous:
        home = anonymous.get("/")
        assert home.is_success and not re.search(r"unsafe|\*|http", home.headers["content-security-policy"])
        for path in "/models/a/report", "/models/a/plots/fit.svg", "/comparison?models=a,b":
            refusal(anonymous.get(path), 401)


def test_the_page_offers_every_example(server):
    assert {each.file for each in EXAMPLES} == {path.name for path in (ROOT / "examples").glob("*.csv")}
    assert all(server.http.get(f"/static/examples/{each.file}").content == example(each.file) for each in EXAMPLES)


def test_matplotlib_waits_for_the_first_chart():
    program = "import sys, app.workers.child as c, app.web.tasks, app.web.page; c.rehearse(); print(*sys.modules)"
    assert "matplotlib" not in subprocess.check_output([sys.executable, "-c", program], text=True).split()

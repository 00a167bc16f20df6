"""`fitline train`, `predict`, `evaluate`, `inspect` and `report`, as a shell sees them."""

import io
import json
import os
import shlex
import signal
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

from app import cli
from app.commands.terminal import flag_of
from fitline.options import TrainOptions
from tests.service.support import ENDLESS, FITLINE, PATIENCE_SECONDS, line, ok, shops
from tests.support import sample

on_posix = pytest.mark.skipif(os.name != "posix", reason="It needs signals, pipes or a pseudo-terminal")


@pytest.fixture
def run(tmp_path, monkeypatch, capsysbinary):
    """Runs a command line in this process, in a folder with a table and its model, and gives what it printed."""

    def run(command):
        monkeypatch.setattr(sys, "argv", ["fitline", *shlex.split(command)])
        cli.main()
        return capsysbinary.readouterr().out.decode()

    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(cli.gc, "freeze", lambda: None)
    (tmp_path / "shops.csv").write_text(shops(), encoding="utf-8")
    run("train shops.csv -o model.json")
    return run


def refusal(run, command):
    """A text as the exit code is printed on standard error, and the process exits with 1."""
    with pytest.raises(SystemExit) as ended:
        run(command)
    assert isinstance(ended.value.code, str)
    return ended.value.code


def test_training_prints_the_fit_for_people(run):
    table = pd.read_csv("shops.csv")
    slope, _ = np.polyfit(table.x, table.y, 1)
    printed = run("train shops.csv --features x")
    assert f"{slope:.6g} × x" in printed and "Unseen rows" in printed and "not saved" in printed


def test_a_curved_model_prints_its_effects_and_no_coefficients(run):
    x, z, noise = np.random.default_rng(0).uniform(0, 10, (3, 1000))
    pd.DataFrame({"x": x, "z": z, "y": np.minimum(x, 4) * 5 + z + noise / 9}).to_csv("bent.csv", index=False)
    printed = run("train bent.csv --shape auto")
    table = printed.partition("Strongest effects")[2].splitlines()
    assert table[1].split()[0] == "x" and float(table[1].split()[1]) == pytest.approx(
        np.std(np.minimum(x, 4) * 5), 0.02
    )
    assert "then levels off" in printed and "Estimate" not in printed


def test_costs_and_clusters_are_the_same_by_flag_and_by_form(run, server):
    table = sample("logistic").assign(firm=np.arange(400) % 40)
    table.to_csv("loans.csv", index=False)
    costs = json.dumps({"false_positive": 1, "false_negative": 4})
    served = server.train(table.to_csv(index=False), target="y", cluster="firm", costs=costs)
    assert (served["threshold"], served["clusters"]) == (0.2, 40)
    for flag in "false_positive=1,false_negative=4", "false_positive=1 --costs false_negative=4", f"'{costs}'":
        printed = json.loads(run(f"train loans.csv --json --target y --cluster firm --costs {flag}"))
        assert (printed["metrics"], printed["column_tests"]) == (served["metrics"], served["column_tests"])
    assert "Whole column" in run("train loans.csv --target y --cluster firm")
    assert "'costs.false_negative' is required" in refusal(run, "train loans.csv --costs false_positive=1")


def test_a_panel_prints_the_term_of_interest_its_ratio_theta_and_the_clusters(run):
    rng = np.random.default_rng(0)
    firms = np.arange(600) % 60
    counts = rng.poisson(rng.gamma(5, 4 + firms))
    pd.DataFrame({"firm": firms, "law": rng.integers(0, 2, 600), "y": counts}).to_csv("panel.csv", index=False)
    command = "train panel.csv --family negative_binomial --features firm,law --types firm=category --cluster firm"
    printed, model = run(command), json.loads(run(f"{command} --json"))
    *_, law = (line.split() for line in printed.splitlines() if line.startswith("law "))
    assert float(law[2]) == pytest.approx(model["coefficients"][-1]["ratio"], rel=1e-3)
    assert f"{model['theta']:.6g}" in printed and "and 21 more terms" in printed
    assert "clustered by firm (60 clusters)" in printed


def test_a_reference_is_the_same_by_flag_and_by_form(run, server):
    last = pd.read_csv("shops.csv").town.dropna().max()
    served = server.train(shops(), reference=json.dumps({"town": last}))
    printed = json.loads(run(f"train shops.csv --json --reference 'town={last}'"))
    assert printed["coefficients"] == served["coefficients"]
    assert printed["options"]["reference"] == {"town": last}
    assert f"town={last}" not in [row["term"] for row in printed["coefficients"]]


def test_json_is_the_reply_of_the_route(run, server):
    served = server.train(shops(), filename="shops.csv", degree=2, intercept=False, types='{"town": "category"}')
    printed = json.loads(run("train shops.csv --json -o model.json --degree 2 --no-intercept --types town=category"))
    for reply in served, printed:
        del reply["created_at"], reply["fit"]["seconds"]
    model_id = served["id"]
    assert printed == served | {"id": ""}

    for command, path in ("inspect", "/inspect"), ("evaluate model.json", f"/models/{model_id}/evaluate"):
        assert json.loads(run(f"{command} shops.csv --json")) == ok(server.upload(path, shops(), filename="shops.csv"))
    rows = pd.read_csv("shops.csv").to_dict("records")
    answers = json.loads(run("predict model.json shops.csv --json"))
    assert answers["predictions"] == pytest.approx(ok(server.predict(model_id, rows))["predictions"])


def test_a_scored_file_is_that_of_the_route(run, server, tmp_path):
    run("predict model.json shops.csv --interval 0.9 --keep town -o scored.csv")
    served = server.upload(f"/models/{server.train(shops())['id']}/predict", shops(), interval=0.9, keep="town")
    assert (tmp_path / "scored.csv").read_bytes() == served.content
    assert run("predict model.json shops.csv --interval 0.9 --keep town") == served.content.decode("utf-8-sig")


def test_the_other_commands_print_for_people(run, tmp_path):
    assert "90 rows and 3 columns" in run("inspect shops.csv")
    assert "scored on 90 of 90 rows" in run("evaluate model.json shops.csv")
    run("train shops.csv --report full.html")
    run("report model.json -o brief.html")
    full, brief = ((tmp_path / name).read_text(encoding="utf-8").count("<svg") for name in ("full.html", "brief.html"))
    assert full > brief > 0


def test_every_option_is_a_flag(run, capsysbinary):
    with pytest.raises(SystemExit):
        run("train --help")
    described = capsysbinary.readouterr().out.decode()
    assert [name for name in TrainOptions.model_fields if flag_of(name) not in described] == []


def test_a_fix_is_shown_as_flags_that_work(run, tmp_path):
    rows = "".join(f"0{day}/0{day % 3 + 1}/2024,{day * day % 7}\n" for day in range(1, 10))
    (tmp_path / "days.csv").write_text(f"sold $(on) it's=day,y\n{rows}")
    fixes = refusal(run, "train days.csv").splitlines()[1:]
    models = [json.loads(run(f"train days.csv --json {fix.partition(': ')[2]}")) for fix in fixes]
    assert [model["columns"][0]["date_format"] for model in models] == ["%d/%m/%Y", "%m/%d/%Y"]


@pytest.mark.parametrize(
    ("command", "words"),
    [
        ("train shops.csv --target z -o model.json --report new.html", "no such column"),
        ("train shops.csv --degree many -o model.json", "'degree' is not valid"),
        ("train shops.csv --types {", "not valid JSON"),
        ("train absent.csv -o new.json", "absent.csv: No such file"),
        ("train shops.csv -o absent/new.json", "absent/new.json: No such file"),
        ("train shops.csv -o ./shops.csv", "would overwrite"),
        ("predict model.json shops.csv -o model.json", "would overwrite"),
        ("predict model.json shops.csv -o new.xlsx", "End the name in .csv"),
        ("predict shops.csv model.json", "shops.csv is not a model file"),
        ("predict model.json odd.csv --strict -o shops.csv", "Row 3"),
        ("predict model.json odd.csv --strict", "Row 3"),
    ],
)
def test_a_refusal_changes_no_file_and_prints_no_output(run, tmp_path, capsysbinary, command, words):
    (tmp_path / "odd.csv").write_text("x,town\n1,Quito\n2,Oslo\n")
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    assert words in refusal(run, command)
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before
    assert capsysbinary.readouterr().out == b""


def test_a_cell_cannot_command_the_terminal(run, tmp_path):
    (tmp_path / "odd.csv").write_text(shops().replace("town", "to\x1b[2Jwn").replace("Quito", "Q\x1b[31m"), "utf-8")
    said = run("train odd.csv") + run("inspect odd.csv") + refusal(run, "train odd.csv --target zzzz")
    assert "[2J" in said and "\x1b" not in said


@on_posix
def test_pipes_in_and_out(run, tmp_path):
    rows = "x,town\n" + "1,Quito\n" * 50_000
    command = f"{FITLINE} predict model.json - | head -2"
    done = subprocess.run(command, shell=True, input=rows, capture_output=True, text=True, timeout=PATIENCE_SECONDS)
    assert done.stderr == "" and list(pd.read_csv(io.StringIO(done.stdout))) == ["x", "town", "prediction", "notices"]


@on_posix
@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGTERM])
def test_a_terminal_shows_progress_and_an_interruption_leaves_nothing(tmp_path, ending):
    (tmp_path / "line.csv").write_text(line(rows=10_000))
    flags = [f"{flag_of(name)}={value}" for name, value in ENDLESS.items()]
    screen, terminal = os.openpty()
    with subprocess.Popen(
        [FITLINE, "train", "line.csv", "-o", "model.json", *flags],
        cwd=tmp_path,
        stderr=terminal,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # a background job inherits it as ignored
    ) as process:
        os.close(terminal)
        shown = b""
        while b"fitting" not in shown:
            shown += os.read(screen, 1000)
        process.send_signal(ending)
        assert process.wait(PATIENCE_SECONDS) == 128 + ending
    shown += os.read(screen, 10_000)
    os.close(screen)
    assert b"[###" in shown and b"Traceback" not in shown
    assert [path.name for path in tmp_path.iterdir()] == ["line.csv"]


def test_a_command_loads_no_server_and_no_charts(run):
    program = (
        "import sys; from app import cli; cli.main(); "
        "sys.exit(' '.join({'fastapi', 'uvicorn', 'matplotlib', 'httpx'} & set(sys.modules)) or 0)"
    )
    subprocess.run([sys.executable, "-c", program, "train", "shops.csv"], check=True, stdout=subprocess.DEVNULL)


@pytest.mark.parametrize(
    ("command", "advice"),
    [
        ("train shops.csv -o out/", "is a folder"),
        ("train shops.csv -o - --report -", "cannot both be printed"),
        ("train shops.csv --types a=category,b=number", "Repeat the flag"),
        ("train shops.csv --features ''", "features is empty"),
        ("predict shops.csv model.json", "Name the model first"),
    ],
)
def test_a_slip_gets_the_advice_that_mends_it(run, command, advice):
    assert advice in " ".join(refusal(run, command).split())


def shell(command):
    return subprocess.run(f"{FITLINE} {command}", shell=True, capture_output=True, text=True, timeout=PATIENCE_SECONDS)


@on_posix
def test_files_behind_standard_streams_are_not_replaced(run, tmp_path):
    (tmp_path / "log").write_text("earlier\n")
    shell("predict model.json shops.csv -o /dev/stdout >> log")
    first, titles, *_ = (tmp_path / "log").read_text(encoding="utf-8").splitlines()
    assert first == "earlier" and "prediction" in titles

    shell("train shops.csv -o /dev/stdout > printed.json")
    assert json.loads((tmp_path / "printed.json").read_bytes())["target"] == "y"

    assert "would overwrite" in shell("train - -o shops.csv < shops.csv").stderr
    assert (tmp_path / "shops.csv").read_text(encoding="utf-8") == shops()


def test_a_list_may_start_with_a_negative_number(run):
    reply = json.loads(run("train shops.csv --missing-values -999,-1 --json"))
    assert reply["options"]["missing_values"] == ["-999,-1"]


def test_a_file_can_keep_its_own_marks(run, tmp_path):
    (tmp_path / "german.csv").write_text(shops().replace(",", ";").replace(".", ","), encoding="utf-8")
    run("predict model.json shops.csv -o scored.csv")
    run("predict model.json german.csv --keep-format -o kept.csv")
    pd.testing.assert_frame_equal(pd.read_csv("kept.csv", sep=";", decimal=","), pd.read_csv("scored.csv"))
    assert "--keep-format" in refusal(run, "predict model.json german.csv --keep-format --json")


def test_a_name_that_ends_in_tsv_gets_tabs(run):
    run("predict model.json shops.csv -o scored.csv")
    run("predict model.json shops.csv -o scored.TSV")
    pd.testing.assert_frame_equal(pd.read_csv("scored.TSV", sep="\t"), pd.read_csv("scored.csv"))


@on_posix
def test_a_closed_stream_stops_no_work(run, tmp_path):
    ended = shell("train shops.csv -o again.json >&-")
    assert (ended.returncode, ended.stderr) == (0, "")
    assert shell("predict again.json shops.csv -o scored.csv 2>&-").returncode == 0
    assert "prediction" in pd.read_csv("scored.csv")
    assert shell("inspect - <&-").stderr.startswith("fitline: ")


def test_drift_names_the_column_and_can_fail_a_script(run, tmp_path):
    table = pd.read_csv("shops.csv")
    name = table.select_dtypes("number").columns[0]
    table.assign(**{name: table[name] * 100 + 1000}).to_csv("new.csv", index=False)
    assert run("drift model.json shops.csv --check").startswith("No drift")
    assert f"- {name}: 100% of rows lie outside" in run("drift model.json new.csv --report drift.html")
    assert "<svg" in (tmp_path / "drift.html").read_text(encoding="utf-8")
    assert json.loads(run("drift model.json new.csv --json"))["columns"][0]["name"] == name
    assert "reason_2,notices" in run("predict model.json new.csv --reasons 2")
    with pytest.raises(SystemExit, match="3"):
        run("drift model.json new.csv --check")

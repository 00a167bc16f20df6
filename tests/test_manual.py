"""The commands and programs in the README and docs/ work as written, and their links lead somewhere."""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys

import pytest

from tests.service.support import FITLINE, ROOT, Server

PAGES = {path: path.read_text(encoding="utf-8") for path in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]}


ROUTINE = ROOT / "docs" / "routine.md"  # its steps build on each other, so it has a test of its own


def blocks(language, pages=None):
    texts = [PAGES[page] for page in pages or PAGES if pages or page != ROUTINE]
    return [block for text in texts for block in re.findall(rf"```{language}\n(.*?)```", text, re.DOTALL)]


@pytest.mark.skipif(not shutil.which("curl"), reason="curl is not installed")
def test_the_examples_run(tmp_path):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    commands = [block for block in blocks("sh") if block.startswith("curl")]
    with Server(tmp_path) as server:
        address, model = server.url.removeprefix("http://"), server.train()["id"]
        programs = [[sys.executable, "-c", block] for block in blocks("python")]
        for command in [["sh", "-ec", block.replace("curl", "curl -fsS")] for block in commands] + programs:
            command[-1] = re.sub(r"m_0\w+", model, command[-1].replace("127.0.0.1:8000", address))
            run = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=120)
            assert run.returncode == 0, (command[-1], run.stderr)
            if "-X PUT" in command[-1]:  # later examples want the name back on their own model
                server.train((ROOT / "examples" / "salary.csv").read_bytes(), name="salary")
    assert len(commands) >= 5 and len(programs) >= 2


def test_the_command_lines_run(tmp_path):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    scripts = [block for block in blocks("sh") if block.startswith(("fitline train", "fitline inspect"))]
    for command in "".join(scripts).splitlines():
        run = subprocess.run([FITLINE, *shlex.split(command)[1:]], cwd=tmp_path, capture_output=True, timeout=120)
        assert run.returncode == 0, (command, run.stderr)
    assert len(scripts) >= 2


@pytest.mark.skipif(not shutil.which("curl"), reason="curl is not installed")
def test_the_monthly_routine_promotes_and_rolls_back(tmp_path):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    environment = os.environ | {"PATH": f"{FITLINE.parent}{os.pathsep}{os.environ['PATH']}"}

    def run(*command):
        *program, script = command
        script = script.replace("curl", "curl -fsS").replace("http://127.0.0.1:8000", server.url)
        done = subprocess.run([*program, script], cwd=tmp_path, env=environment, capture_output=True, text=True)
        assert done.returncode == 0, (script, done.stderr)
        return done.stdout

    with Server(tmp_path) as server:
        *replies, printed = (run("sh", "-ec", block) for block in blocks("sh", [ROUTINE]))
        assert "not clearly worse" in run(sys.executable, "-c", *blocks("python", [ROUTINE]))
    first, drift, evaluation, retrained, rolled_back = map(json.loads, replies)
    assert drift["rows"] == sum(group["rows"] for group in evaluation["groups"]) == 60
    assert retrained["promotion"]["promoted"] and retrained["previous"] == rolled_back["model_id"] == first["id"]
    assert "Replaced prices.json" in printed


def test_the_readme_lists_every_page():
    assert [
        page.name for page in ROOT.glob("docs/*.md") if f"(docs/{page.name})" not in PAGES[ROOT / "README.md"]
    ] == []


def test_links_lead_to_files_and_headings():
    for page, text in PAGES.items():
        for target, heading in re.findall(r"\]\((?!http)([^)#]*)(?:#([^)]+))?\)", text):
            path = (page.parent / target).resolve() if target else page
            assert path.exists(), f"{page.name}: {target}"
            if heading:
                found = [
                    re.sub(r"[^\w -]", "", title).lower().replace(" ", "-")
                    for title in re.findall("#+ (.+)", PAGES[path])
                ]
                assert heading in found, f"{page.name}: {target}#{heading}"


def test_every_notice_is_explained():
    sources = "".join(path.read_text(encoding="utf-8") for path in ROOT.glob("core/**/*.py"))
    codes, manual = set(re.findall(r'(?:code=|RowNotice\()"(\w+)"', sources)), "".join(PAGES.values())
    assert len(codes) > 20 and [code for code in codes if f"`{code}`" not in manual] == []

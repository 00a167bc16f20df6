"""What a command loads, since most of a small run goes on imports."""

import subprocess
import sys

from tests.service.support import ROOT

PROGRAM = "import sys; from app.cli import main; main(); print(*sys.modules)"


def test_training_and_scoring_a_file_load_no_pandas(tmp_path):
    table, model = ROOT / "examples" / "houses.csv", tmp_path / "model.json"
    for words in ["train", table, "-o", model], ["predict", model, table], ["evaluate", model, table]:
        done = subprocess.run([sys.executable, "-c", PROGRAM, *words], capture_output=True, text=True, check=True)
        loaded = done.stdout.splitlines()[-1].split()
        assert "pyarrow" in loaded
        assert not {"pandas", "matplotlib", "fastapi"} & set(loaded)

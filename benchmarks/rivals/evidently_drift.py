"""Run in Evidently's own environment: the better times of its drift report, with and without reading the file."""

import json
import sys
import time

import pandas as pd
from evidently import DataDefinition, Dataset, Report
from evidently.presets import DataDriftPreset


def drifted(training: pd.DataFrame, new: pd.DataFrame, method: str | None) -> list[str]:
    columns = DataDefinition(numerical_columns=list(training))
    report = Report([DataDriftPreset(method=method)])
    run = report.run(Dataset.from_pandas(new, columns), Dataset.from_pandas(training, columns))
    scores = {metric["config"].get("column"): metric["value"] for metric in run.dict()["metrics"]}
    return [name for name in training if scores[name] >= 0.1]  # its own line, for both methods


training = pd.read_csv(sys.argv[1]).drop(columns="y")
drifted(training, training, None)  # so that its lazy imports are not timed
timings = []
for method in None, "psi":  # its default, and the index that fitline reports
    started = time.perf_counter()
    new = pd.read_csv(sys.argv[2])
    read = time.perf_counter()
    names = drifted(training, new, method)
    ended = time.perf_counter()
    timings.append({"file": ended - started, "frame": ended - read, "drifted": names})
print(json.dumps(min(timings, key=lambda timing: timing["frame"])))

"""H2O over its REST interface. Its Python client polls slowly, which would count against it."""

import json
import time
from pathlib import Path
from typing import Any
from urllib.parse import urlencode

from benchmarks.servers import LOOPBACK, Server, environment, free_port


def server(folder: Path) -> Server:
    jar, port = next(environment("h2o").rglob("h2o.jar")), free_port(beside=True)
    (folder / "nodes").write_text(f"{LOOPBACK}:{port}\n")  # so that it does not look for others
    java = ["java", "-Dsys.ai.h2o.telemetry.disabled=true", "-Djava.net.preferIPv4Stack=true", "-jar", jar]
    flags = [
        "-ip",
        LOOPBACK,
        "-web_ip",
        LOOPBACK,
        "-port",
        port,
        "-flatfile",
        "nodes",
        "-ice_root",
        ".",
        "-flow_dir",
        ".",
    ]
    return Server([*java, *flags, "-log_level", "WARN"], port, folder, "/3/Cloud", None)


def train(h2o: Server, file: Path, family: str) -> list[float]:
    """Upload, parse and fit with no penalty; the slopes."""

    def call(method: str, path: str, **fields: object) -> Any:
        form = urlencode(
            {name: json.dumps(value) if isinstance(value, list) else value for name, value in fields.items()}
        )
        return json.loads(
            h2o.call(method, path, form.encode(), headers={"Content-Type": "application/x-www-form-urlencoded"})
        )

    def finish(started: Any) -> None:
        while call("GET", f"/3/Jobs/{started['job']['key']['name']}")["jobs"][0]["status"] in ("CREATED", "RUNNING"):
            time.sleep(0.002)

    while not call("GET", "/3/Cloud")["consensus"]:  # only just after its start
        time.sleep(0.1)
    h2o.call(
        "POST", "/3/PostFile.bin?destination_frame=upload", file, headers={"Content-Type": "application/octet-stream"}
    )
    guess = call("POST", "/3/ParseSetup", source_frames=["upload"], check_header=1)
    guess["column_types"][-1] = "Numeric" if family == "linear" else "Enum"
    kept = "parse_type", "separator", "number_columns", "check_header", "chunk_size", "column_names", "column_types"
    parse = {"source_frames": ["upload"], "destination_frame": "table", "delete_on_done": True, "single_quotes": False}
    finish(call("POST", "/3/Parse", **parse, **{name: guess[name] for name in kept}))
    glm = {"family": "gaussian" if family == "linear" else "binomial", "lambda": [0], "response_column": "y"}
    finish(call("POST", "/3/ModelBuilders/glm", model_id="fit", training_frame="table", **glm))
    return list(call("GET", "/3/Models/fit")["models"][0]["output"]["coefficients_table"]["data"][1][1:])

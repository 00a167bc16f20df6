import os
import secrets
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest

pytest.register_assert_rewrite("tests.scaling.support")

from tests.scaling.support import sales, write_parts  # noqa: E402
from tests.service.conftest import bucket, compiled_kernels, s3_env, s3_port  # noqa: E402, F401
from tests.service.support import free_port  # noqa: E402


@pytest.fixture(scope="session")
def parts(tmp_path_factory):
    return write_parts(sales(), tmp_path_factory.mktemp("lake") / "sales")


@pytest.fixture(scope="session")
def postgres():
    """The URL of a PostgreSQL server of its own, on loopback."""
    initdb = shutil.which("initdb") or max(Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=None)
    if not initdb:
        give_up = pytest.fail if os.environ.get("CI") == "true" else pytest.skip
        give_up("PostgreSQL is not installed; on Debian: apt-get install postgresql")
    owner = "nobody" if os.name == "posix" and os.geteuid() == 0 else None  # it refuses to run as root
    port, password, control = free_port(), secrets.token_hex(8), Path(initdb).with_name("pg_ctl")
    with tempfile.TemporaryDirectory() as folder:  # that user cannot enter pytest's own

        def run(*command):
            subprocess.run(command, user=owner, cwd=folder, check=True, stdout=subprocess.DEVNULL)

        Path(folder, "password").write_text(password)
        for path in (folder, Path(folder, "password")) if owner else ():
            shutil.chown(path, owner)
        login = ["--username=analyst", "--pwfile=password", "--auth=scram-sha-256"]
        run(initdb, "--pgdata=data", *login, "--encoding=UTF8", "--no-locale", "--no-sync")
        settings = f"-c listen_addresses=127.0.0.1 -c port={port} -c unix_socket_directories= -c fsync=off"
        run(control, "start", "--pgdata=data", "--log=log", "--options", settings)
        try:
            yield f"postgresql://analyst:{password}@127.0.0.1:{port}/postgres"
        finally:
            run(control, "stop", "--pgdata=data", "--mode=immediate")

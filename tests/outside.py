"""Outside systems for the tests, each a real server of its own on loopback."""

import getpass
import os
import secrets
import shutil
import subprocess
import tempfile
from contextlib import suppress
from pathlib import Path

import boto3
import pymysql
import pytest
from moto.server import ThreadedMotoServer

from tests.service.support import free_port, until


def give_up(reason):
    (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(reason)


@pytest.fixture(scope="session")
def postgres():
    """The URL of a PostgreSQL server of its own, on loopback."""
    initdb = shutil.which("initdb") or max(Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=None)
    if not initdb:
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


@pytest.fixture(scope="session")
def mariadb(tmp_path_factory):
    """The URL of a MariaDB server of its own, on loopback."""
    daemon = shutil.which("mariadbd") or shutil.which("mariadbd", path="/usr/sbin")
    if not daemon or not shutil.which("mariadb-install-db"):
        give_up("MariaDB is not installed; on Debian: apt-get install mariadb-server-core")
    folder, port, password = tmp_path_factory.mktemp("maria"), free_port(), secrets.token_hex(8)
    common = ["--no-defaults", f"--datadir={folder}/data", f"--user={getpass.getuser()}", "--innodb-log-file-size=4M"]
    subprocess.run(["mariadb-install-db", *common, "--skip-test-db"], check=True, capture_output=True)
    (folder / "setup.sql").write_text(
        "CREATE DATABASE crm CHARACTER SET utf8mb4;\n"
        f"CREATE USER analyst@'127.0.0.1' IDENTIFIED BY '{password}';\n"
        "GRANT ALL ON *.* TO analyst@'127.0.0.1' WITH GRANT OPTION;\n"
    )
    network = ["--bind-address=127.0.0.1", f"--port={port}", "--socket=socket", "--skip-name-resolve"]
    command = [daemon, *common, *network, f"--init-file={folder}/setup.sql", f"--log-error={folder}/log"]

    def is_up():
        assert process.poll() is None, (folder / "log").read_text()
        with suppress(pymysql.OperationalError):
            pymysql.connect(host="127.0.0.1", port=port, user="analyst", password=password).close()
            return True

    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        try:
            until(is_up, seconds=120)
            yield f"mysql+pymysql://analyst:{password}@127.0.0.1:{port}/crm"
        finally:
            process.kill()


@pytest.fixture(scope="session")
def s3_port():
    moto = ThreadedMotoServer("127.0.0.1", 0, verbose=False)
    moto.start()
    yield moto.get_host_and_port()[1]
    moto.stop()


@pytest.fixture
def s3_env(s3_port, monkeypatch, tmp_path):
    """Points boto3 at the loopback server, and away from any real account."""
    env = {
        "AWS_ENDPOINT_URL": f"http://127.0.0.1:{s3_port}",
        "AWS_ENDPOINT_URL_S3": f"http://127.0.0.1:{s3_port}",
        "AWS_ACCESS_KEY_ID": "dummy-id",
        "AWS_SECRET_ACCESS_KEY": "dummy-secret",
        "AWS_DEFAULT_REGION": "us-east-1",
        "AWS_EC2_METADATA_DISABLED": "true",
        "AWS_CONFIG_FILE": str(tmp_path / "none"),
        "AWS_SHARED_CREDENTIALS_FILE": str(tmp_path / "none"),
        "NO_PROXY": "127.0.0.1",
        "no_proxy": "127.0.0.1",
    }
    monkeypatch.delenv("AWS_PROFILE", raising=False)
    for name, value in env.items():
        monkeypatch.setenv(name, value)
    return env


@pytest.fixture
def bucket(s3_env):
    name = f"models-{secrets.token_hex(4)}"
    boto3.Session().client("s3").create_bucket(Bucket=name)
    return f"s3://{name}/team/fitline"

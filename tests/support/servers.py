"""A real MinIO, a real quetz and a plain web server, all on loopback."""

import hashlib
import hmac
import itertools
import json
import os
import re
import signal
import socket
import subprocess
import sys
import threading
import time
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
import requests

from forgeline.util.cache import cache_root
from forgeline.util.file_lock import file_lock

_QUETZ_REQUIREMENTS = Path(__file__).with_name("quetz-requirements.txt")
_HOME = cache_root() / "test-prefixes"
_numbers = itertools.count()


@dataclass
class Destination:
    to: str
    url: str
    """Where clients read it without credentials."""
    variables: dict = field(default_factory=dict)


def _free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


@contextmanager
def _serving(command, probe, folder, variables):
    """In a process group of its own, since quetz's workers outlive their parent."""
    with (folder / "server.log").open("wb") as log:
        options = {"cwd": folder, "stdout": log, "stderr": log, "start_new_session": True}
        server = subprocess.Popen(
            command, env={"PATH": os.defpath, "HOME": str(folder)} | variables, **options
        )
    try:
        for _ in range(1200):
            assert server.poll() is None, (folder / "server.log").read_text()
            with suppress(requests.ConnectionError):
                if requests.get(probe, timeout=30).ok:
                    break
            time.sleep(0.1)
        else:
            pytest.fail(f"{command[0]} does not answer")
        yield
    finally:
        with suppress(ProcessLookupError):
            os.killpg(server.pid, signal.SIGKILL)
        server.wait()


class Minio:
    KEY_ID, SECRET = "publisher", "Zk3vQ8xLw2Rt7NbH5mYc"

    def __init__(self, host):
        self.host, self.url = host, f"http://{host}"

    def put(self, path, body=b"", query=""):
        """A request with AWS Signature Version 4."""
        now, digest = time.strftime("%Y%m%dT%H%M%SZ", time.gmtime()), hashlib.sha256(body).hexdigest()
        headers = {"host": self.host, "x-amz-content-sha256": digest, "x-amz-date": now}
        scope, names = f"{now[:8]}/us-east-1/s3/aws4_request", ";".join(headers)
        request = "\n".join(
            ["PUT", path, query, *(f"{k}:{v}" for k, v in headers.items()), "", names, digest]
        )
        text = "\n".join(["AWS4-HMAC-SHA256", now, scope, hashlib.sha256(request.encode()).hexdigest()])
        key = f"AWS4{self.SECRET}".encode()
        for part in (*scope.split("/"), text):
            key = hmac.digest(key, part.encode(), "sha256")
        fields = f"Credential={self.KEY_ID}/{scope}, SignedHeaders={names}, Signature={key.hex()}"
        headers["authorization"] = f"AWS4-HMAC-SHA256 {fields}"
        requests.put(f"{self.url}{path}?{query}", data=body, headers=headers, timeout=30).raise_for_status()

    def new(self, *, private=False):
        self.put(f"/{(bucket := f'bucket{next(_numbers)}')}")
        if not private:
            resources = [f"arn:aws:s3:::{bucket}", f"arn:aws:s3:::{bucket}/*"]
            rule = {
                "Effect": "Allow",
                "Principal": "*",
                "Action": ["s3:GetObject", "s3:ListBucket"],
                "Resource": resources,
            }
            self.put(
                f"/{bucket}", json.dumps({"Version": "2012-10-17", "Statement": [rule]}).encode(), "policy="
            )
        variables = {
            "S3_ENDPOINT_URL": self.url,
            "S3_ACCESS_KEY_ID": self.KEY_ID,
            "S3_SECRET_ACCESS_KEY": self.SECRET,
            "AWS_EC2_METADATA_DISABLED": "true",
        }
        return Destination(f"s3://{bucket}/stable", f"{self.url}/{bucket}/stable", variables)


@pytest.fixture(scope="session")
def minio(conda_prefix, tmp_path_factory):
    folder, server = tmp_path_factory.mktemp("minio"), Minio(f"127.0.0.1:{_free_port()}")
    command = [
        conda_prefix("minio-server") / "bin/minio",
        "server",
        "--address",
        server.host,
        folder / "data",
    ]
    variables = {f"MINIO_{name}": "off" for name in ("UPDATE", "BROWSER", "CALLHOME_ENABLE")}
    variables |= {"MINIO_ROOT_USER": server.KEY_ID, "MINIO_ROOT_PASSWORD": server.SECRET}
    with _serving(command, f"{server.url}/minio/health/cluster", folder, variables):
        yield server


class Quetz:
    def __init__(self, host, key):
        self.host, self.key = host, key

    def new(self, *, private=False):
        channel = {"name": f"stable{next(_numbers)}", "private": private}
        api, headers = f"http://{self.host}/api/channels", {"X-API-Key": self.key}
        requests.post(api, json=channel, headers=headers, timeout=30).raise_for_status()
        name = channel["name"]
        return Destination(
            f"quetz://{self.host}/{name}", f"http://{self.host}/get/{name}", {"QUETZ_API_KEY": self.key}
        )


@pytest.fixture(scope="session")
def quetz(tmp_path_factory):
    venv = _HOME / f"quetz-{hashlib.sha256(_QUETZ_REQUIREMENTS.read_bytes()).hexdigest()[:12]}"
    _HOME.mkdir(parents=True, exist_ok=True)
    with file_lock(venv.with_suffix(".lock")):
        if not (venv / "installed").exists():
            subprocess.run([sys.executable, "-m", "venv", "--clear", venv], check=True)
            subprocess.run([venv / "bin/pip", "install", "--quiet", "-r", _QUETZ_REQUIREMENTS], check=True)
            (venv / "installed").touch()
    folder, program, port = tmp_path_factory.mktemp("quetz"), venv / "bin/quetz", _free_port()
    options = {"cwd": folder, "capture_output": True, "text": True, "check": True}
    created = subprocess.run([program, "create", "site", "--create-conf", "--dev"], **options)
    [(user, key)] = re.findall(r'API key created for user "(\w+)": (\w+)', created.stdout)
    with (folder / "site/config.toml").open("a") as config:
        config.write(f'\n[users]\nadmins = ["dummy:{user}"]\n')
    subprocess.run([program, "add-user-roles", "site"], **options)
    command = [program, "start", "site", "--host=127.0.0.1", f"--port={port}", "--no-supervisor"]
    with _serving(command, f"http://127.0.0.1:{port}/api/channels", folder, {}):
        yield Quetz(f"127.0.0.1:{port}", key)


class Files(SimpleHTTPRequestHandler):
    def handle(self):
        with suppress(ConnectionError):  # clients drop the requests that they no longer need
            super().handle()

    def log_message(self, *arguments):
        pass


@contextmanager
def web_server(handler):
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=partial(server.serve_forever, 0.02), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


class Folders:
    def __init__(self, path, url):
        self.path, self.url = path, url

    def new(self):
        name = f"stable{next(_numbers)}"
        return Destination(str(self.path / name), f"{self.url}/{name}")


@pytest.fixture(scope="session")
def folder(tmp_path_factory):
    path = tmp_path_factory.mktemp("www")
    with web_server(partial(Files, directory=path)) as url:
        yield Folders(path, url)

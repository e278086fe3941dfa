"""Tiny real packages, a channel of them, and a user with no conda configuration and an empty cache."""

import hashlib
import io
import json
import os
import tarfile
import zipfile

import pytest
import zstandard

from forgeline.builders import tools
from forgeline.conda import indexer


def _tar(members, mode="w"):
    stream = io.BytesIO()
    with tarfile.open(fileobj=stream, mode=mode) as archive:
        for name, data in members.items():
            member = tarfile.TarInfo(name)
            member.size, member.mode, member.mtime = len(data), 0o755, 1_700_000_000
            archive.addfile(member, io.BytesIO(data))
    return stream.getvalue()


def add_package(channel, name, version="1.0", *, files=None, run_exports=None, suffix=".conda", **index):
    """Write a package into a channel's folder; the other keywords go into its index.json."""
    index = {"name": name, "version": version, "build": "0", "build_number": 0, "subdir": "linux-64"} | index
    files = {f"share/{name}.txt": f"{name} {version}"} if files is None else files
    payload = {path: data if isinstance(data, bytes) else data.encode() for path, data in files.items()}
    paths = [
        {"_path": path, "path_type": "hardlink", "sha256": hashlib.sha256(data).hexdigest()}
        | {"size_in_bytes": len(data)}
        for path, data in payload.items()
    ]
    documents = {"index": {"depends": []} | index, "paths": {"paths_version": 1, "paths": paths}}
    documents["about"] = {}  # the uploaders read it
    documents |= {"run_exports": run_exports} if run_exports else {}
    info = {f"info/{key}.json": json.dumps(value).encode() for key, value in documents.items()}
    stem = f"{name}-{version}-{index['build']}"
    path = channel / index["subdir"] / f"{stem}{suffix}"
    path.parent.mkdir(parents=True, exist_ok=True)
    if suffix == ".tar.bz2":
        path.write_bytes(_tar(info | payload, "w:bz2"))
        return path
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("metadata.json", '{"conda_pkg_format_version": 2}')
        archive.writestr(f"pkg-{stem}.tar.zst", zstandard.compress(_tar(payload)))
        archive.writestr(f"info-{stem}.tar.zst", zstandard.compress(_tar(info)))
    return path


@pytest.fixture(scope="session")
def demo(tmp_path_factory):
    """The channel `demo`, alone in its parent folder. Tests share it: copy it before changing it."""
    channel = tmp_path_factory.mktemp("site") / "demo"
    add_package(channel, "lib", "1.0", run_exports={"weak": ["lib >=1.0,<2"]})
    add_package(channel, "lib", "2.0", run_exports={"weak": ["lib >=2.0,<3"]})
    add_package(channel, "app", depends=["lib"], files={"bin/app": '#!/bin/sh\necho app "$@"\n'})
    add_package(channel, "old", suffix=".tar.bz2", subdir="noarch", noarch="generic")
    add_package(channel, "gpu", depends=["__cuda >=12"])
    add_package(channel, "big", files={"blob": os.urandom(4_000_000)}, run_exports={"strong": ["big"]})
    indexer.index(channel)
    return channel


@pytest.fixture
def home(tmp_path, monkeypatch):
    """An empty home folder and an empty cache, and none of the developer's own conda settings."""
    for variable in list(os.environ):
        if variable.upper().startswith(("CONDA", "MAMBA", "RATTLER", "XDG_", "BINSTAR", "NETRC")):
            monkeypatch.delenv(variable)
    for variable in ("http_proxy", "https_proxy", "all_proxy", "no_proxy"):
        monkeypatch.delenv(variable, raising=False)
        monkeypatch.delenv(variable.upper(), raising=False)
    (tmp_path / "home").mkdir()
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    monkeypatch.setenv("FORGELINE_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("CONDA_ROOT", str(tmp_path / "no-conda"))
    return tmp_path / "home"


@pytest.fixture(scope="session")
def rattler_build():
    """The real rattler-build, found before `home` empties the cache."""
    return tools.executable("rattler-build")

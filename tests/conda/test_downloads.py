from dataclasses import replace

import pytest

from forgeline.conda import downloads
from forgeline.conda.solver import Solver
from forgeline.errors import UnavailableError
from forgeline.util import files
from forgeline.util.cache import cache_root
from support.mirror import serving

pytestmark = pytest.mark.usefixtures("home")


@pytest.fixture(scope="module")
def local(demo):
    with Solver() as solver:
        return {r.name: r for r in solver.search(["big", "old", "lib 1.0"], [str(demo)], "linux-64")}


def on(mirror, record):
    return replace(record, url=f"{mirror.url}/{record.subdir}/{record.file_name}")


def test_metadata_comes_by_range_request_and_then_from_the_cache(demo, local):
    with serving(demo) as mirror:
        big, old, lib = (on(mirror, local[name]) for name in ("big", "old", "lib"))
        mirror.faults = ["500", "drop"]
        expected = {big: {"strong": ["big"]}, old: {}}
        assert downloads.read_info_files([big, old], "run_exports.json") == expected
        assert mirror.package_bytes < big.size / 20
        mirror.requests.clear()
        assert downloads.read_info_files([big, old, lib], "run_exports.json", offline=True) == expected
        for entry in (cache_root() / "info").iterdir():
            entry.write_text("{damaged")
        assert mirror.requests == []
        assert downloads.read_info_files([big, old], "run_exports.json") == expected


def test_a_server_without_ranges_and_a_local_file(demo, local):
    with serving(demo, ranges=False) as mirror:
        found = downloads.read_info_files([on(mirror, local["lib"]), local["old"]], "index.json")
    assert [index["name"] for index in found.values()] == ["lib", "old"]


def test_download_is_retried_checked_and_cached(demo, local):
    with serving(demo) as mirror:
        record = on(mirror, local["big"])
        with pytest.raises(UnavailableError, match="is not cached"):
            downloads.download(record, offline=True)
        mirror.faults = ["drop", "500"]
        path = downloads.download(record)
        assert files.sha256(path) == record.sha256
        with pytest.raises(UnavailableError, match="but should have"):
            downloads.download(replace(record, sha256="0" * 64))
    assert downloads.download(record) == path
    assert list(cache_root().glob("downloads/*/*")) == [path]

import random
import struct
import zipfile
from dataclasses import replace

import pytest

from forgeline.conda import downloads, indexer
from forgeline.conda.solver import Solver
from forgeline.conda.worker import Worker
from forgeline.errors import UnavailableError
from forgeline.util import files
from forgeline.util.cache import cache_root
from support.channels import add_package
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


def with_repeated_zip64_sizes(path, *, info_first):
    """Rewrite a package as some builders write it: zip64 fields beside sizes that did not need them."""
    with zipfile.ZipFile(path) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    with zipfile.ZipFile(path, "w") as archive:
        for name in sorted(members) if info_first else members:
            archive.writestr(name, members[name])
            archive.getinfo(name).extra = struct.pack("<HHQQ", 0xFFFE, 16, *[len(members[name])] * 2)
    path.write_bytes(path.read_bytes().replace(b"\xfe\xff\x10\x00", b"\x01\x00\x10\x00"))


@pytest.mark.parametrize(("info_first", "ranges"), [(False, True), (True, True), (False, False)])
def test_a_zip64_package_is_read(info_first, ranges, tmp_path):
    blob = random.Random(1).randbytes(3_000_000)
    path = add_package(tmp_path / "c", "gcc", files={"blob": blob}, run_exports={"strong": ["libgcc"]})
    with_repeated_zip64_sizes(path, info_first=info_first)
    indexer.index(tmp_path / "c")
    with Solver() as solver, serving(tmp_path / "c", ranges=ranges) as mirror:
        [record] = solver.search(["gcc"], [str(tmp_path / "c")], "linux-64")
        found = downloads.read_info_files([on(mirror, record)], "run_exports.json", worker=solver.worker)
        assert found == {record: {"strong": ["libgcc"]}}
        assert (
            downloads.read_info_files([record], "index.json", worker=solver.worker)[record]["name"] == "gcc"
        )
        assert (mirror.package_bytes < record.size / 10) == ranges


def test_a_server_that_refuses_ranges(demo, local):
    with serving(demo, ranges="refused") as mirror:
        big = on(mirror, local["big"])
        assert downloads.read_info_files([big], "run_exports.json") == {big: {"strong": ["big"]}}


def test_unreadable_packages_are_named_and_the_others_are_read(demo, local, tmp_path):
    (tmp_path / "cut.conda").write_bytes(downloads.local_path(local["big"]).read_bytes()[:1000])
    cut = replace(local["big"], url=(tmp_path / "cut.conda").as_uri())
    with serving(demo) as mirror:
        gone, lib = on(mirror, replace(local["old"], file_name="gone-1-0.conda")), on(mirror, local["lib"])
        with pytest.raises(downloads.UnreadablePackagesError, match="and 1 other package") as raised:
            downloads.read_info_files([gone, lib, cut], "run_exports.json")
    assert raised.value.found == {lib: {"weak": ["lib >=1.0,<2"]}}
    assert raised.value.unreadable.keys() == {gone, cut}
    assert "gone-1-0.conda" in raised.value.unreadable[gone]
    assert "404" in raised.value.unreadable[gone]


def test_download_is_retried_checked_and_cached(demo, local):
    with serving(demo) as mirror:
        record = on(mirror, local["big"])
        with pytest.raises(UnavailableError, match="is not cached"):
            downloads.download(record, worker=Worker(offline=True))
        mirror.faults = ["drop", "500"]
        path = downloads.download(record)
        assert files.sha256(path) == record.sha256
        with pytest.raises(UnavailableError, match="but should have"):
            downloads.download(replace(record, sha256="0" * 64))
    assert downloads.download(record) == path
    assert list(cache_root().glob("downloads/*/*")) == [path]

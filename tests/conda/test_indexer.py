import json
import os

from forgeline.conda import indexer
from forgeline.util import files
from support.channels import add_package


def listed(channel, subdir="linux-64"):
    repodata = json.loads((channel / subdir / "repodata.json").read_text())
    return repodata["packages.conda"] | repodata["packages"]


def test_an_empty_channel_gets_noarch(tmp_path):
    indexer.index(tmp_path / "new")
    assert listed(tmp_path / "new", "noarch") == {}


def test_replaced_and_removed_files(tmp_path):
    path = add_package(tmp_path, "a")
    gone = add_package(tmp_path, "b", suffix=".tar.bz2")
    indexer.index(tmp_path)
    assert set(listed(tmp_path)) == {path.name, gone.name}
    before = path.stat()
    add_package(tmp_path / "next", "a", depends=["c"]).replace(path)
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    gone.unlink()
    with (tmp_path / "linux-64/repodata.json").open() as reader:
        indexer.index(tmp_path)
        assert gone.name in reader.read(), "a reader of the old index is undisturbed"
    [entry] = listed(tmp_path).values()
    assert (entry["sha256"], entry["depends"]) == (files.sha256(path), ["c"])


def test_unchanged_packages_are_not_read_again(tmp_path, monkeypatch):
    path = add_package(tmp_path, "a")
    indexer.index(tmp_path)
    (tmp_path / "linux-64/repodata.json").write_text("damaged")
    (tmp_path / "linux-64/repodata.json.zst").write_text("another indexer's")
    monkeypatch.setattr(indexer, "Worker", None)
    indexer.index(tmp_path)
    assert set(listed(tmp_path)) == {path.name}
    assert not (tmp_path / "linux-64/repodata.json.zst").exists()


def test_a_truncated_package_is_left_out(tmp_path):
    good, bad = add_package(tmp_path, "a"), add_package(tmp_path, "b")
    os.truncate(bad, 300)
    (tmp_path / indexer.CACHE_FILE).write_text("[damaged")
    assert indexer.index(tmp_path) == [bad]
    assert set(listed(tmp_path)) == {good.name}

import os

import pytest

from forgeline.build import channel
from forgeline.build.channel import LocalChannel
from support.channels import add_package

pytestmark = pytest.mark.real


@pytest.mark.parametrize("how", ["swap", "no swap", "linked subdir"])
def test_publishing_keeps_links_modes_and_foreign_files(tmp_path, write, monkeypatch, how):
    if how == "no swap":
        monkeypatch.setattr(channel, "_RENAME_EXCHANGE", 2**20)
    subdir = write({"out/linux-64/NOTES": "mine", "out/linux-64/docs/a.txt": "mine"}) / "out/linux-64"
    old = add_package(tmp_path / "archive", "old")
    links = {
        old.name: os.path.relpath(old, subdir),
        "folder": str(old.parent),
        "unmounted.txt": "/absent/file",
    }
    for name, target in links.items():
        (subdir / name).symlink_to(target)
    (subdir / "empty").mkdir(0o700)
    subdir.chmod(0o2775)
    if how == "linked subdir":
        subdir.symlink_to(subdir.rename(subdir.with_name("elsewhere")))

    LocalChannel(tmp_path / "out").publish([add_package(tmp_path / "built", "new")])

    assert {name: str((subdir / name).readlink()) for name in links} == links
    assert [path.stat().st_mode & 0o7777 for path in (subdir, subdir / "empty")] == [0o2775, 0o700]
    assert [(subdir / name).read_text() for name in ("NOTES", "docs/a.txt")] == ["mine", "mine"]
    assert all(name in (subdir / "repodata.json").read_text() for name in (old.name, "new-1.0-0.conda"))
    assert subdir.is_symlink() == (how == "linked subdir")

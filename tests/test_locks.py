from dataclasses import replace

import pytest

from forgeline import locks
from forgeline.engines.tools import LOCKS
from forgeline.errors import InputError

SAMPLE = LOCKS / "ccache.lock"


@pytest.mark.parametrize("path", sorted(LOCKS.glob("*.lock")), ids=lambda path: path.stem)
def test_order_and_addresses_leave_no_trace(path):
    lock = locks.read(path)
    packages = tuple(replace(record, url="https://a.test/t/token/x") for record in reversed(lock.packages))
    assert locks.dumps(replace(lock, packages=packages, specs=lock.specs[::-1])) == path.read_text()
    assert "://" not in path.read_text()


def test_a_lock_that_went_through_windows(tmp_path):
    (tmp_path / "a.lock").write_text(SAMPLE.read_text(), encoding="utf-16", newline="\r\n")
    assert locks.read(tmp_path / "a.lock") == locks.read(SAMPLE)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"version": 1', '"version": 2', "has lock format 2"),
        ('  "specs"', '<<<<<<< HEAD\n  "specs"', r"a\.lock:6: .*merge conflict"),
        ('"file": "ccache', '"file": "../ccache', "not the file name of a conda package"),
        ('"sha256": "', '"sha256": "x', "no valid sha256"),
        ('"depends": [', '"depends": [1, ', "'depends' is missing or of the wrong type"),
        ('"packages": [', '"packages": [3, ', "'file' is missing"),
    ],
)
def test_a_damaged_lock_is_refused(tmp_path, old, new, message):
    (tmp_path / "a.lock").write_text(SAMPLE.read_text().replace(old, new))
    with pytest.raises(InputError, match=message):
        locks.read(tmp_path / "a.lock")

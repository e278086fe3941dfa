from dataclasses import replace
from pathlib import Path

import pytest

from forgeline.builders.tools import LOCKS
from forgeline.errors import InputError
from forgeline.model import locks

# As the first release writes it. Never edit it: a new version of the format gets a sample of its own.
SAMPLE = Path(__file__).parent / "samples/version-1.lock"


def test_every_field_of_version_1_is_read():
    lock = locks.read(SAMPLE)
    library, pure, python = lock.packages
    assert (lock.platform, lock.channels) == ("linux-64", ("output", "conda-forge"))
    assert (lock.specs, lock.variables) == (("my-lib 1.*", "python"), {"blas_impl": "mkl"})
    assert lock.virtual_packages == ("__cuda=12.8", "__glibc=2.28")
    assert (library.name, library.version, library.build_number) == ("my-lib", "1.2", 3)
    assert (library.channel, library.depends, library.size) == ("output", ("__cuda", "pure"), 1234)
    assert (pure.version, pure.subdir, pure.noarch) == ("1!2.0", "noarch", "python")
    assert python.python_site_packages_path == "lib/python3.13/site-packages"
    assert locks.dumps(lock) == SAMPLE.read_text()


def test_every_field_of_version_2_is_read():
    lock = locks.read(sample := SAMPLE.with_name("version-2.lock"))
    assert (lock.added, lock.tests, lock.pip.requirements[:2]) == (("pure",), ("python",), ("-e .", "app"))
    assert list(map(str, lock.pip_packages)) == [
        "-e .",
        "app==1.0",
        f"tool @ git+https://example.org/tool@{'c' * 40}",
    ]
    assert lock.pip_packages[1].hashes == ("a" * 64, "b" * 64)
    assert locks.dumps(lock) == sample.read_text()


def test_a_newer_format_asks_for_a_newer_forgeline(tmp_path):
    (tmp_path / "a.lock").write_text('{"version": 3, "laid out": "otherwise"}')
    with pytest.raises(
        InputError, match="has lock format 3, and this forgeline reads formats 1 to 2"
    ) as raised:
        locks.read(tmp_path / "a.lock")
    assert raised.value.fix == "Upgrade forgeline."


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
        ('  "specs"', '<<<<<<< HEAD\n  "specs"', r"a\.lock:6: .*merge conflict"),
        ('"file": "pure', '"file": "../pure', "not the file name of a conda package"),
        ('"sha256": "', '"sha256": "x', "no valid sha256"),
        ('"depends": [', '"depends": [1, ', "'depends' is missing or of the wrong type"),
        ('"packages": [', '"packages": [3, ', "'file' is missing"),
    ],
)
def test_a_damaged_lock_is_refused(tmp_path, old, new, message):
    (tmp_path / "a.lock").write_text(SAMPLE.read_text().replace(old, new))
    with pytest.raises(InputError, match=message):
        locks.read(tmp_path / "a.lock")

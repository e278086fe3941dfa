"""The sample is a released file: it never changes, and every later forgeline must open it whole."""

import json
from dataclasses import asdict
from pathlib import Path

import pytest

from forgeline.build.record import read_record, record_path
from forgeline.errors import InputError

PACKAGE = Path(__file__).parent / "samples/version-1.conda"


def test_a_record_of_version_1_opens_whole():
    stored = json.loads(record_path(PACKAGE).read_text())
    read = {"version": 1, **asdict(read_record(PACKAGE))}
    read["inputs"] = {name: read["inputs"][name] for name in stored["inputs"]}
    assert {name: read[name] for name in stored} == stored


@pytest.mark.parametrize(
    ("old", "new", "fix"),
    [('"version": 1', '"version": 2', "Upgrade forgeline"), ('"inputs"', '"in"', "Build the package again")],
)
def test_a_newer_or_damaged_record_is_refused(tmp_path, old, new, fix):
    record_path(tmp_path / "a.conda").write_text(record_path(PACKAGE).read_text().replace(old, new))
    with pytest.raises(InputError) as raised:
        read_record(tmp_path / "a.conda")
    assert fix in raised.value.fix

"""`picks` from Python."""

import json
from dataclasses import asdict
from pathlib import Path

import pytest

from forgeline import InputError, pick_builds
from support.published import well_ranked


def test_it_takes_lone_values_and_gives_the_fields_of_the_json(picks, tmp_path):
    printed = picks(well_ranked(), "core", "--machine=v100-cuda12.4").json
    result = pick_builds("core", channels=tmp_path / "channel", machines="v100-cuda12.4")
    assert result.machines[0].packages["core"] == "core-1.0-cuda128_mkl.conda"
    assert {"schema": 1, **json.loads(json.dumps(asdict(result)))} == printed


def test_a_path_is_never_taken_for_the_name_of_a_channel(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(InputError, match="output"):
        pick_builds("core", channels=[Path("output")], offline=True)


def test_it_needs_a_spec():
    with pytest.raises(InputError, match="no package is named"):
        pick_builds([])

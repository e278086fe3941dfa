import shutil
from pathlib import Path

import pytest

EXAMPLES = Path(__file__).parents[2] / "examples"


@pytest.fixture
def project(tmp_path, monkeypatch):
    """Change to a copy of an example, or of a project beside this file."""

    def enter(name):
        original = next(filter(Path.is_dir, (EXAMPLES / name, Path(__file__).with_name("projects") / name)))
        monkeypatch.chdir(shutil.copytree(original, tmp_path / name))
        return Path.cwd()

    return enter

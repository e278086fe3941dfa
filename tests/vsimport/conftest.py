from dataclasses import dataclass
from pathlib import Path

import pytest

from support.visual_studio import items, vcxproj


@dataclass
class Result:
    json: dict
    folder: Path

    @property
    def cmake(self):
        return " ".join((self.folder / "CMakeLists.txt").read_text().split())

    @property
    def recipe(self):
        return (self.folder / "recipe/recipe.yaml").read_text()

    @property
    def rules(self):
        return [finding["rule"] for finding in self.json["findings"]]

    def outcomes(self, text):
        """What became of the settings that have this name or value."""
        return {
            entry["outcome"] for entry in self.json["settings"] if text in (entry["setting"], entry["value"])
        }


@pytest.fixture
def import_file(forgeline, tmp_path):
    def call(project, *options):
        done = forgeline("import", project, "-o", tmp_path / "out", "--force", "--format", "json", *options)
        assert done.status == 0, done.out
        return Result(done.json, tmp_path / "out")

    return call


@pytest.fixture
def import_body(import_file, write):
    """Import a project that compiles main.cpp and has this text besides."""

    def call(body, *options, files=None, **project):
        text = vcxproj(body + items("ClCompile", "main.cpp"), **project)
        tree = {"app.vcxproj": text, "main.cpp": "int main() {}\n", **(files or {})}
        root = write({f"app/{name}": content for name, content in tree.items()})
        return import_file(root / "app/app.vcxproj", *options)

    return call

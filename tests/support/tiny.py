"""A tiny feedstock that needs no compiler and no network, and a user who builds it."""

import json
import shutil
import subprocess
import sys
import tarfile

import pytest
from conda_package_streaming.package_streaming import stream_conda_component

from forgeline.builders import tools
from forgeline.conda import indexer, installer
from forgeline.conda.solver import Solver
from forgeline.model.solutions import Solution, SolveRequest
from forgeline.platforms import virtual_packages
from forgeline.util import files
from support.channels import add_package

RECIPE = """\
package: {name: tiny, version: "1.0"}
source: {path: ../src}
build:
  number: ${{ 1 if flavour == "a" else 0 }}
  string: ${{ flavour }}_h${{ hash }}_0
  script:
    - mkdir -p $PREFIX/include $PREFIX/share
    - cp tiny.h $PREFIX/include/
    - echo ${{ flavour }} $(cat body.txt) > $PREFIX/share/tiny.txt
    - bash hook.sh ${{ flavour }}
requirements:
  host: [lib]
tests:
  - script:
      - grep ${{ flavour }} $PREFIX/share/tiny.txt
      - test -z "$(grep untestable $PREFIX/share/tiny.txt)"
"""

ADD_ON = """\
package: {name: add-on, version: "1.0"}
build:
  script: cp $PREFIX/share/tiny.txt $PREFIX/share/add-on.txt
requirements:
  host: [tiny * b_*]
"""


class Tiny:
    def __init__(self, folder, forgeline):
        self.root, self.upstream, self._forgeline = folder / "tiny", folder / "upstream", forgeline
        self.output = self.root / "output"
        self.write("recipe/recipe.yaml", RECIPE)
        self.write("recipe/conda_build_config.yaml", "flavour:\n  - a\n  - b\n")
        self.write("src/tiny.h", "int tiny(void);\n")
        self.write("src/body.txt", "one\n")
        self.write("src/hook.sh", "true\n")
        self.release("lib", "1.0")

    def write(self, name, text):
        (self.root / name).parent.mkdir(parents=True, exist_ok=True)
        (self.root / name).write_text(text)

    def edit(self, name, old, new):
        text = (self.root / name).read_text()
        assert old in text
        self.write(name, text.replace(old, new))

    def release(self, name, version, **details):
        add_package(self.upstream, name, version, **details)
        indexer.index(self.upstream)

    def argv(self, *more, channel=None):
        return ["build", self.root, "--output-dir", self.output, "-c", channel or self.upstream, *more]

    def build(self, *more, channel=None):
        return self._forgeline(*self.argv(*more, channel=channel), "--format", "json")

    def statuses(self, *more):
        return {result["id"]: result["status"] for result in self.build(*more).json["results"]}

    def start(self, *more, **popen):
        argv = [sys.executable, "-m", "forgeline", *map(str, self.argv(*more))]
        return subprocess.Popen(argv, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, **popen)

    def package(self, glob):
        [path] = self.output.glob(f"*/{glob}.conda")
        return path

    def listed(self):
        """The index's packages, each of which must lie there with the listed hash."""
        names = []
        for path in self.output.glob("*/repodata.json"):
            for name, entry in json.loads(path.read_text())["packages.conda"].items():
                assert files.sha256(path.parent / name) == entry["sha256"], name
                names.append(name)
        assert sorted(names) == sorted(path.name for path in self.output.glob("*/*.conda"))
        return sorted(names)

    def installed(self, spec, name):
        """A file's text in a fresh environment made from the channel."""
        channels = (str(self.output), str(self.upstream))
        with Solver() as solver:
            request = SolveRequest(
                specs=(spec,), channels=channels, virtual_packages=virtual_packages("linux-64")
            )
            [answer] = solver.solve([request])
        assert isinstance(answer, Solution), answer
        prefix = self.root.parent / "prefix"
        shutil.rmtree(prefix, ignore_errors=True)
        installer.install(answer.records, prefix)
        return (prefix / name).read_text().strip()


def member(package, name):
    """A file's text in a package."""
    for tar, entry in stream_conda_component(
        package, component="info" if name.startswith("info/") else "pkg"
    ):
        if entry.name == name:
            return tar.extractfile(entry).read().decode().strip()
    raise tarfile.TarError(f"{package.name} has no {name}")


@pytest.fixture(scope="session")
def build_tools():
    """The real tools, installed before `home` empties the cache."""
    return {
        "FORGELINE_RATTLER_BUILD": tools.executable("rattler-build"),
        "FORGELINE_CCACHE": tools.executable("ccache"),
    }


@pytest.fixture(scope="session")
def conda_build():
    return tools.executable("conda-build")


@pytest.fixture
def tiny(build_tools, home, tmp_path, monkeypatch, forgeline):
    for variable, program in build_tools.items():
        monkeypatch.setenv(variable, str(program))
    return Tiny(tmp_path, forgeline)

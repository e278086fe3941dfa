"""A feedstock of one package that runs a given script, under either builder."""

import json

import pytest

from forgeline.builders import sandbox, tools
from forgeline.errors import UnavailableError

RECIPE_YAML = """\
package: {name: tiny, version: "1.0"}
source: {path: ../src}
build: {script: 'source ./script.sh'}
requirements: {host: [lib], build: BUILD}
"""
META_YAML = """\
package: {name: whole, version: "1.0"}
source: {path: ../src}
outputs:
  - name: tiny
    build: {script: 'source ./script.sh'}
    requirements: {host: [lib], build: BUILD}
"""


@pytest.fixture(scope="session")
def bubblewrap():
    try:
        sandbox.require()
    except UnavailableError as error:
        pytest.skip(error.message)
    return tools.executable("bubblewrap", "bwrap")


@pytest.fixture
def isolating(bubblewrap, monkeypatch):
    monkeypatch.setenv("FORGELINE_BUBBLEWRAP", str(bubblewrap))


@pytest.fixture(params=["rattler-build", "conda-build"])
def scripted(request, conda_build, tiny, monkeypatch):
    """Call it with the build script, and the test's command if it has one. Returns the `Tiny`."""
    monkeypatch.setenv("FORGELINE_CONDA_BUILD", str(conda_build))
    (tiny.root / "recipe/recipe.yaml").unlink()
    (tiny.root / "recipe/conda_build_config.yaml").unlink()

    def write(script, *, test=None, build=()):
        tiny.write("src/script.sh", script)
        if request.param == "rattler-build":
            name, text, tests = "recipe.yaml", RECIPE_YAML, f"tests: [script: {json.dumps([test])}]\n"
        else:
            name, text, tests = "meta.yaml", META_YAML, f"    test: {{commands: {json.dumps([test])}}}\n"
        tiny.write(f"recipe/{name}", text.replace("BUILD", json.dumps(build)) + (tests if test else ""))
        return tiny

    return write


def findings(outcome, rule):
    return [finding for finding in outcome.json["findings"] if finding["rule"] == rule]

import json

import pytest

from forgeline.builders import tools
from forgeline.conda import indexer
from forgeline.conda.solver import Solver
from forgeline.envs.definition import definition_of_variant
from forgeline.feedstock import MatrixOptions, load_matrix
from forgeline.feedstock.build_machine import driver_cuda
from forgeline.feedstock.environments import solve_environments
from forgeline.util import process
from support.channels import add_package

pytestmark = pytest.mark.real

RECIPE = """
recipe: {name: parts, version: "1.0"}
outputs:
  - package: {name: core}
    requirements:
      build: [cc, tool]
      host: [lib 1.*, quiet, muted, plain]
      run: ["${{ pin_compatible('plain', upper_bound='x.x') }}"]
      run_exports: ["${{ pin_subpackage('core', upper_bound='x') }}"]
      ignore_run_exports: {by_name: [quiet], from_package: [muted]}
  - package: {name: extra}
    requirements:
      host: ["${{ pin_subpackage('core', exact=True) }}"]
    tests:
      - script: ["true"]
        requirements: {run: [tool], build: [cc]}
  - package: {name: pure}
    build: {noarch: generic}
    requirements:
      host: [lib]
"""

META = """
package:
  name: split
  version: "1"
requirements:
  build:
    - cc
  host:
    - lib
outputs:
  - name: part
    requirements:
      run:
        - plain
"""


@pytest.fixture(scope="module")
def channel(tmp_path_factory):
    folder = tmp_path_factory.mktemp("exports")
    add_package(folder, "cc", run_exports={"strong": ["runtime >=1"], "strong_constrains": ["other <2"]})
    add_package(folder, "runtime", run_exports={"weak": ["runtime <5"]})
    for version in ("1.5", "2.0"):
        exports = {"weak": [f"lib >={version},<{int(version[0]) + 1}"], "noarch": ["lib"]}
        add_package(folder, "lib", version, depends=["deep"], run_exports=exports)
    for name in ("tool", "quiet", "muted", "deep"):
        add_package(
            folder, name, run_exports={"weak": [f"{name} >=1"], "weak_constrains": [f"{name}-doc <3"]}
        )
    add_package(folder, "plain", "3.4.5")
    indexer.index(folder)
    return folder


def solved(folder, channel):
    variants = load_matrix(folder, options=MatrixOptions(channels=(str(channel),))).variants
    siblings = {variant.id: variants[:index] for index, variant in enumerate(variants)}
    with Solver() as solver:
        return solve_environments(variants, solver, siblings=siblings)


def test_packages_as_if_built_equal_those_that_rattler_build_makes(write, channel):
    folder = write({"recipe/recipe.yaml": RECIPE})
    [variant] = solved(folder, channel)
    assert not variant.failures
    command = [tools.executable("rattler-build"), "build", "-r", "recipe", "-c", channel, "--test", "skip"]
    environment = tools.environment("rattler-build") | {"RATTLER_CACHE_DIR": str(folder / "cache")}
    assert process.run(command, cwd=folder, env=environment).status == 0
    for record in variant.records:
        repodata = json.loads((folder / "output" / record.subdir / "repodata.json").read_text())
        built = repodata["packages.conda"][f"{record}.conda"]
        assert set(record.depends) == set(built["depends"])
        assert set(record.constrains) == set(built.get("constrains", ()))
    of_extra = {env.kind: env for env in variant.environments if env.output.name == "extra"}
    assert list(of_extra) == ["host", "run", "test", "test-build"]
    assert of_extra["host"].answer.get("lib").version == "1.5", "core stands in with its run_exports"


def test_a_sibling_recipe_stands_in_and_each_failure_is_told_once(write, channel):
    folder = write({
        "recipe/recipe.yaml": RECIPE,
        "recipe/a/recipe.yaml": "package: {name: a, version: '1'}\nrequirements: {host: [core]}",
        "recipe/b/recipe.yaml": "package: {name: b, version: '1'}\nrequirements: {host: [core, lib 2.*]}",
        "recipe/c/recipe.yaml": "package: {name: c, version: '1'}\nrequirements: {run: [absent]}",
    })  # fmt: skip
    _, a, b, c = solved(folder, channel)
    assert a.records[0].depends == ("core >=1.0,<2.0a0",)
    assert [[env.kind for env in variant.failures] for variant in (a, b, c)] == [[], ["host"], ["run"]]


def test_the_top_level_of_a_meta_yaml_is_solved_and_locked_too(write, channel):
    folder = write({"recipe/meta.yaml": META})
    [variant] = solved(folder, channel)
    found = [(env.output.name, env.kind) for env in variant.environments]
    assert found == [("split", "build"), ("split", "host"), ("part", "run")]
    assert definition_of_variant(variant.variant, folder).specs == ("cc", "lib", "plain")


@pytest.mark.parametrize(
    ("requirements", "expected"),
    [
        ("{host: [cuda-version 12.4.*], run: ['__cuda >=12']}", "12.4"),
        ("{run: ['cuda-version >=11.8,<=13']}", "11.8"),
        ("{run_constraints: ['__cuda >=12']}", None),
    ],
)
def test_the_driver_follows_from_the_requirements(write, requirements, expected):
    folder = write({"recipe.yaml": f"package: {{name: a, version: '1'}}\nrequirements: {requirements}"})
    assert driver_cuda(load_matrix(folder).variants[0]) == expected

"""Staging outputs (CEP 41) in `matrix`, `check`, `diff`, `env` and `build`, with the real rattler-build."""

import json

import pytest

from forgeline.builders import tools
from forgeline.builders.rattler_build.render import _run_render, read_output
from forgeline.check import check_feedstock
from forgeline.conda import indexer
from forgeline.conda.solver import Solver
from forgeline.diff.run import diff
from forgeline.envs.definition import definition_of_variant
from forgeline.feedstock import MatrixOptions, build_order, load_matrix
from forgeline.feedstock.environments import solve_environments
from forgeline.util import process
from support.channels import add_package

pytestmark = pytest.mark.real

FLAVORS = "flavor:\n  - a\n  - b\n"


@pytest.fixture(scope="module")
def channel(tmp_path_factory):
    folder = tmp_path_factory.mktemp("staging")
    add_package(folder, "cc", run_exports={"strong": ["runtime >=1"], "strong_constrains": ["other <2"]})
    add_package(folder, "runtime")
    for version in ("1", "2"):
        add_package(folder, "lib", version, run_exports={"weak": [f"lib {version}.*"], "noarch": ["lib"]})
    for name in ("quiet", "muted"):
        add_package(folder, name, run_exports={"weak": [f"{name} >=1"]})
    indexer.index(folder)
    return folder


def feedstock(staging, heir="", pins=FLAVORS, top=""):
    recipe = f"""\
recipe: {{name: split, version: "1.10"}}
{top}
outputs:
  - staging: {{name: core}}
    {staging}
  - package: {{name: heir}}
    inherit: core
    {heir}
"""
    return {"recipe/recipe.yaml": recipe, "recipe/conda_build_config.yaml": pins}


IN_ENV = "build: {script: {env: {F: '${{ flavor }}'}, content: 'echo $F > $PREFIX/flavor'}}"
USE_KEYS = "build: {variant: {use_keys: [flavor]}}"


def errors(checked):
    return [finding for finding in checked.findings if finding.severity == "error"]


@pytest.mark.parametrize(
    "files",
    [
        feedstock(IN_ENV),
        feedstock("requirements: {host: ['lib-${{ flavor }} 1.*']}"),
        feedstock("requirements: {build: [{if: flavor == 'a', then: cc}]}"),
        feedstock("build: {script: [{if: flavor == 'a', then: 'true'}]}"),
        feedstock("source: {path: '${{ flavor }}'}"),
        feedstock("", top="source: {path: '${{ flavor }}'}"),
        feedstock(IN_ENV, "build: {string: fixed}"),
    ],
)
def test_a_key_that_only_the_staging_output_uses_stays_in_the_matrix_and_is_named(write, files):
    checked = check_feedstock(write(files), solve=False)
    assert [dict(variant.config) for variant in checked.variants] == [{"flavor": "a"}, {"flavor": "b"}]
    [finding] = errors(checked)
    assert (finding.rule, finding.variants, finding.line) == ("staging-key-lost", ("a", "b"), 7)
    assert "core uses: flavor" in finding.message
    assert "use_keys: [flavor]" in finding.fix


def test_ci_support_files_that_differ_only_in_such_a_key_stay_apart(write):
    files = {f".ci_support/linux_64_{name}.yaml": f"flavor:\n- {name}\n" for name in "ab"}
    checked = check_feedstock(write(feedstock(IN_ENV) | files), solve=False)
    assert [(f.rule, f.variants) for f in errors(checked)] == [("staging-key-lost", ("a", "b"))]


@pytest.mark.parametrize(
    ("files", "ids"),
    [
        (feedstock(IN_ENV, USE_KEYS), ["a", "b"]),
        (feedstock(IN_ENV, "build: {variant: {ignore_keys: [flavor]}}"), ["default"]),
        (feedstock(IN_ENV, pins="flavor: a"), ["default"]),
        (feedstock("requirements: {host: [lib]}", pins="lib:\n  - 1\n  - 2\n"), ["lib1", "lib2"]),
        (
            feedstock(
                IN_ENV,
                "requirements: {host: [lib]}",
                FLAVORS + "lib:\n- 1\n- 2\nzip_keys:\n- - flavor\n  - lib\n",
            ),
            ["a", "b"],
        ),
        (
            feedstock("requirements: {host: [{if: flavor == 'b', then: lib}]}", pins=FLAVORS + "lib: 1\n"),
            ["a", "b"],
        ),
        (
            feedstock(
                "requirements: {host: [python]}", "build: {noarch: python}", "python:\n- 3.12\n- 3.13\n"
            ),
            ["default"],
        ),
    ],
)
def test_nothing_is_refused_where_every_package_has_its_own_name(write, files, ids):
    checked = check_feedstock(write(files), solve=False)
    assert [variant.id for variant in checked.variants] == ids
    assert len({output.stem for variant in checked.variants for output in variant.outputs}) == len(ids)
    assert not errors(checked)


@pytest.mark.parametrize(
    ("script", "heir", "rules"),
    [
        ("echo ${{ flavor }}", "", ["staging-key-lost"]),
        ("echo ${{ flavor }}", USE_KEYS, []),
        ("echo $flavor", USE_KEYS, ["key-not-exported"]),
    ],
)
def test_a_key_that_would_be_empty_in_the_staging_script(write, script, heir, rules):
    files = feedstock(f"build: {{script: '{script}'}}", heir, pins="flavor: a")
    assert [finding.rule for finding in errors(check_feedstock(write(files), solve=False))] == rules


def test_a_newer_builder_loses_no_key_and_exports_them(write):
    """From 0.64 on, a render is as with `use_keys`."""
    recipe = write(feedstock(IN_ENV, USE_KEYS)) / "recipe/recipe.yaml"
    [entry] = _run_render(recipe, {"flavor": ["a"]}, platform="linux-64", build_platform="linux-64")
    output = read_output(entry | {"system_tools": {"rattler-build": "0.74.0"}}, {"flavor"})
    assert (output.lost_keys, output.staging.scripts[0].exported_keys) == ((), {"flavor": "a"})


def test_build_refuses_lost_keys_and_builds_each_variant_after_the_fix(forgeline, write, channel):
    def build(files):
        folder = write(files)
        return forgeline(
            "build", folder, "-c", channel, "--output-dir", folder / "out", "--format=json"
        ), folder

    refused, folder = build(feedstock(IN_ENV))
    assert (refused.status, refused.rules, list(folder.glob("out/*/*.conda"))) == (
        1,
        ["staging-key-lost"],
        [],
    )
    built, folder = build(feedstock(IN_ENV, USE_KEYS))
    assert (built.status, len(list(folder.glob("out/linux-64/heir-1.10-*.conda")))) == (0, 2)


APART = """
recipe: {name: split, version: "1"}
outputs:
  - package: {name: early}
    requirements: {run_exports: [early]}
  - staging: {name: core}
    requirements:
      build: [cc]
      host: [lib 1.*, quiet, muted, early]
      ignore_run_exports: {by_name: [quiet]}
  - package: {name: heir}
    inherit: core
  - package: {name: choosy}
    inherit: core
    requirements: {host: [quiet], ignore_run_exports: {from_package: [muted], by_name: [runtime]}}
  - package: {name: apart}
    inherit: {from: core, run_exports: false}
    requirements: {host: [lib 2.*]}
  - package: {name: pure}
    inherit: core
    build: {noarch: generic}
"""


NOARCH_FIRST = APART.replace("{name: heir}\n", "{name: heir}\n    build: {noarch: generic}\n")


@pytest.mark.parametrize("recipe", [APART, NOARCH_FIRST], ids=["arch-first", "noarch-first"])
def test_packages_as_if_built_equal_those_that_rattler_build_makes(write, channel, recipe):
    folder = write({"recipe/recipe.yaml": recipe})
    variants = load_matrix(folder, options=MatrixOptions(channels=channel)).variants
    with Solver() as solver:
        [solved] = solve_environments(variants, solver)
    assert not solved.failures
    hosts = {env.output.name: env.answer for env in solved.environments if env.kind == "host"}
    assert (hosts["core"].get("lib").version, hosts["apart"].get("lib").version) == ("1", "2")
    command = [tools.executable("rattler-build"), "build", "-r", "recipe", "-c", channel, "--test", "skip"]
    environment = tools.environment("rattler-build") | {"RATTLER_CACHE_DIR": str(folder / "cache")}
    assert process.run(command, cwd=folder, env=environment).status == 0
    for record in solved.records:
        repodata = json.loads((folder / "output" / record.subdir / "repodata.json").read_text())
        built = repodata["packages.conda"][f"{record}.conda"]
        assert (set(record.depends), set(record.constrains)) == (
            set(built["depends"]),
            set(built.get("constrains", ())),
        ), record


def test_run_exports_that_a_noarch_package_takes_from_the_others(lint):
    assert not lint("staging-exports-lost", {"recipe/recipe.yaml": APART})
    [finding] = lint("staging-exports-lost", {"recipe/recipe.yaml": NOARCH_FIRST})
    assert finding.message.startswith("choosy gets only the noarch run_exports")


def test_an_unsolvable_staging_output_is_told_once_at_its_own_line(write, channel):
    files = feedstock("requirements: {host: [lib 9.*]}", "requirements: {host: [lib 1.*]}", "")
    [finding] = errors(check_feedstock(write(files), options=MatrixOptions(channels=channel)))
    assert (finding.rule, finding.line) == ("unsolvable", 5)
    assert "the host environment of core" in finding.message


def test_what_a_staging_output_needs_is_built_first(write, channel):
    files = feedstock("requirements: {host: [base]}", pins="")
    files["recipe/base/recipe.yaml"] = "package: {name: base, version: '1'}"
    with Solver() as solver:
        order = build_order(load_matrix(write(files), options=MatrixOptions(channels=channel)), solver)
    assert order.needs == {"base": (), "default": ("base",)}


def test_the_toolchain_of_a_staging_output_is_checked(lint):
    staging = "requirements: {build: [\"${{ compiler('cxx') }}\", \"${{ compiler('cuda') }}\"]}"
    pins = (
        "cxx_compiler: gxx\ncxx_compiler_version: 15\ncuda_compiler: cuda-nvcc\ncuda_compiler_version: 12.8\n"
    )
    [finding] = lint("host-compiler-too-new", feedstock(staging, pins=pins))
    assert (finding.file.rpartition("/")[2], finding.line) == ("conda_build_config.yaml", 2)


@pytest.mark.parametrize(
    ("own", "specs", "rules"),
    [("lib 2.*", ("lib 1.*",), ["requirement-left-out"]), ("lib >1.2", ("lib 1.*", "lib >1.2"), [])],
)
def test_a_developer_environment_follows_the_staging_output(write, own, specs, rules):
    folder = write(feedstock("requirements: {host: [lib 1.*]}", f"requirements: {{host: [{own}]}}", ""))
    definition = definition_of_variant(load_matrix(folder).variants[0], folder)
    assert (definition.specs, [finding.rule for finding in definition.findings]) == (specs, rules)


def test_diff_shows_a_changed_pin_a_moved_requirement_and_lost_run_exports(write):
    before = feedstock("requirements: {host: [lib 1.*, quiet]}", pins="")["recipe/recipe.yaml"]
    after = feedstock("requirements: {host: [lib 2.*]}", "requirements: {host: [quiet]}", "")[
        "recipe/recipe.yaml"
    ]
    after = after.replace("inherit: core", "inherit: {from: core, run_exports: false}")
    folder = write({"a/recipe.yaml": before, "b/recipe.yaml": after})
    assert {(c.section, c.before, c.after) for c in diff(folder / "a", folder / "b").changes} == {
        ("host", "lib 1.*", "lib 2.*"),
        ("staging host", "quiet", None),
        ("inherit", "core", "core, without run_exports"),
    }

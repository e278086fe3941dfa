"""Virtual packages (CEP 30 and 46) in `check`."""

import os

import pytest

from forgeline.builders.rattler_build.render import _run_render
from forgeline.check import check_matrix
from forgeline.conda import indexer
from forgeline.conda.solver import Solver
from forgeline.envs.definition import definition_of_variant
from forgeline.errors import InputError
from forgeline.feedstock import MatrixOptions, load_matrix
from forgeline.feedstock.build_machine import BuildMachine, driver_cuda
from support.channels import add_package

pytestmark = pytest.mark.real

TESTS = "tests: [{script: ['true']}]"


@pytest.fixture(scope="module")
def channel(tmp_path_factory):
    folder = tmp_path_factory.mktemp("virtual")
    noarch = {"subdir": "noarch", "noarch": "generic"}
    for name in ("x86_64_v3", "haswell"):
        add_package(folder, "level", build=name, depends=[f"__archspec 1.* {name}"], **noarch)
    add_package(folder, "uring", depends=["__linux >=5.1"], **noarch)
    indexer.index(folder)
    return folder


@pytest.fixture(autouse=True)
def _no_overrides(monkeypatch):
    for name in [name for name in os.environ if name.startswith("CONDA_OVERRIDE_")]:
        monkeypatch.delenv(name)


@pytest.fixture(scope="module")
def solver():
    with Solver() as solver:
        yield solver


@pytest.fixture
def load(write, channel):
    def call(body, files=None, **options):
        recipe = {"recipe/recipe.yaml": f"package: {{name: a, version: '1'}}\n{body}\n"}
        return load_matrix(write(recipe | (files or {})), options=MatrixOptions(channels=channel, **options))

    return call


@pytest.fixture
def on_old_machine(monkeypatch, solver):
    monkeypatch.setenv("CONDA_OVERRIDE_LINUX", "4.18")
    monkeypatch.setenv("CONDA_OVERRIDE_ARCHSPEC", "x86_64")
    return lambda matrix: check_matrix(matrix, solver=solver)


@pytest.mark.parametrize("platform", ["linux-64", "linux-aarch64"])
@pytest.mark.parametrize("overrides", [{}, {"LINUX": "5.4", "GLIBC": "2.30", "ARCHSPEC": "x86_64_v2"}])
def test_they_are_those_that_rattler_build_solves_with(load, monkeypatch, platform, overrides):
    for name, value in (overrides | {"CUDA": "12.4"}).items():
        monkeypatch.setenv(f"CONDA_OVERRIDE_{name}", value)
    [variant] = load("", platform=platform, build_platform="linux-64").variants
    [entry] = _run_render(variant.recipe.file, {}, platform=platform, build_platform="linux-64")
    theirs = entry["build_configuration"]["host_platform"]["virtual_packages"]
    with Solver() as solver:
        ours = BuildMachine(solver).packages(variant, platform, driver_cuda(variant))
    assert {text if text.count("=") == 2 else f"{text}=0" for text in ours} == set(theirs)


@pytest.mark.parametrize(
    "requirements",
    [
        "{run: ['__linux >=99']}",
        "{run: ['__linux >5,<5.2', uring]}",
        "{run: ['__archspec * x86_64_v4']}",
        "{run: [level, uring, '__cuda_arch >=8.0,<9', '__glibc >=2.90']}",
        "{run: [__cuda_arch]}",
        "{run_constraints: ['__linux >=6']}",
    ],
)
def test_a_package_for_another_machine_is_no_error(load, on_old_machine, requirements):
    for tests, severity in (("", "note"), (TESTS, "warning")):
        findings = on_old_machine(load(f"requirements: {requirements}\n{tests}"))
        assert [(f.rule, f.severity) for f in findings] == [("machine-unsuited", severity)]


@pytest.mark.parametrize(
    ("run", "cause"),
    [("'__linux <5', uring", "__linux"), ("__osx", "__osx"), ("uring, absent", "absent")],
)
def test_what_no_machine_can_install_is_an_error(load, on_old_machine, run, cause):
    [finding] = on_old_machine(load(f"requirements: {{run: [{run}]}}"))
    assert finding.rule == "unsolvable"
    assert cause in finding.message


@pytest.mark.parametrize(
    ("host", "name", "value"), [("uring", "LINUX", "5.1"), ("level", "ARCHSPEC", "haswell")]
)
def test_a_host_environment_has_to_suit_this_machine(load, on_old_machine, monkeypatch, host, name, value):
    matrix = load(f"requirements: {{host: [{host}]}}")
    [finding] = on_old_machine(matrix)
    assert (finding.rule, finding.fix.split()[-1]) == ("unsolvable", f"CONDA_OVERRIDE_{name}.")
    monkeypatch.setenv(f"CONDA_OVERRIDE_{name}", value)
    assert not on_old_machine(matrix)


def test_a_variant_that_is_built_elsewhere_is_not_judged_by_this_machine(load, on_old_machine):
    assert not on_old_machine(load("requirements: {host: [uring]}", platform="linux-aarch64"))


def test_an_add_on_of_a_package_for_another_machine_is_no_conflict(load, on_old_machine):
    add_on = {"recipe/b/recipe.yaml": "package: {name: b, version: '1'}\nrequirements: {run: [a]}"}
    findings = on_old_machine(load("requirements: {run: [uring]}", add_on))
    assert {finding.rule for finding in findings} == {"machine-unsuited"}


@pytest.mark.parametrize(
    ("override", "with_key", "without"),
    [("", [None, "12.8"], None), ("11.0", [None, "12.8"], "11.0"), ("13.0", [None, "13.0"], "13.0")],
)
def test_the_cuda_override_raises_or_supplies_the_driver(load, monkeypatch, override, with_key, without):
    monkeypatch.setenv("CONDA_OVERRIDE_CUDA", override)
    [plain] = load("").variants
    pins = {"recipe/variants.yaml": "cuda_compiler_version: [None, '12.8']"}
    variants = load("build: {variant: {use_keys: [cuda_compiler_version]}}", pins).variants
    assert ([driver_cuda(variant) for variant in variants], driver_cuda(plain)) == (with_key, without)
    assert "__cuda=12.8" in definition_of_variant(variants[1], plain.recipe.folder).virtual_packages


def test_a_malformed_override_is_bad_input(load, solver, monkeypatch):
    matrix = load("")
    monkeypatch.setenv("CONDA_OVERRIDE_LINUX", "a b")
    with pytest.raises(InputError, match="CONDA_OVERRIDE_LINUX"):
        check_matrix(matrix, solver=solver)


def test_a_developer_environment_gets_the_declared_processor_level(load):
    [variant] = load("requirements: {build: ['x86_64-microarch-level 3.*']}").variants
    assert "__archspec=1=x86_64_v3" in definition_of_variant(variant, variant.recipe.folder).virtual_packages

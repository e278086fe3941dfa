"""Files that would exhaust a parser give status 2 with their name, in every format."""

import pytest

from forgeline.errors import InputError
from forgeline.model import locks
from forgeline.util import yaml_files

pytestmark = pytest.mark.real

RECIPE = {"recipe/recipe.yaml": "package: {name: tiny, version: '1'}\n"}
LEVELS = (f"a{n}: &a{n} [{', '.join([f'*a{n - 1}'] * 9)}]\n" for n in range(1, 12))
HAZARDS = {
    "refers to itself": "extra: &x {a: *x}\n",
    "expand to more than": "a0: &a0 [x]\n" + "".join(LEVELS),
    "nested more than": "extra:\n" + "- " * 20_000 + "x\n",
    "nest": "extra: " + "[" * 100_000 + "]" * 100_000 + "\n",
    "more than 50 deep": "a0: &a0 x\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}]\n" for n in range(60)),
    "NUL": 'extra: "a\\0b"\n',
}
FILES = {
    "recipe/recipe.yaml": (RECIPE["recipe/recipe.yaml"] + "about: {summary: ${{ 'a' }}}\n", ["matrix"]),
    "recipe/meta.yaml": ("{% set v = 1 %}\npackage:\n  name: tiny\n  version: {{ v }}\n", ["matrix"]),
    "recipe/conda_build_config.yaml": ("", ["matrix"]),
    "environment.yml": ("dependencies: [lib]\n", ["env", "lock", "environment.yml"]),
    "home/.condarc": ("", ["env", "lock", "plain.yml"]),
}


@pytest.fixture(autouse=True)
def _no_downloads(rattler_build, home, monkeypatch):
    monkeypatch.setenv("FORGELINE_RATTLER_BUILD", str(rattler_build))
    monkeypatch.setenv("CONDA_OFFLINE", "true")


@pytest.mark.parametrize("hazard", HAZARDS)
@pytest.mark.parametrize("name", FILES)
def test_yaml(name, hazard, forgeline, write, monkeypatch):
    head, command = FILES[name]
    others = {"plain.yml": "dependencies: [lib]"} | ({} if name.endswith("meta.yaml") else RECIPE)
    monkeypatch.chdir(write(others | {name: head + HAZARDS[hazard]}))
    outcome = forgeline(*command, "--format", "json")
    [finding] = outcome.json["findings"]
    assert (outcome.status, finding["file"]) == (2, name)
    assert hazard in finding["message"]


@pytest.mark.parametrize(
    "text", [*HAZARDS.values(), "{[a]: b}", "a: 2024-13-45", "a: !!int x", "a:\n  b:\xa0c"], ids=range(10)
)
def test_typed_yaml(text, write):
    with pytest.raises(InputError, match=r"conda-forge\.yml"):
        yaml_files.read_typed(write({"conda-forge.yml": text}) / "conda-forge.yml")


def test_ordinary_aliases_are_read(write):
    path = write({"a.yml": "a: &a {x: [1, 2]}\nb: {<<: *a, y: *a}\n"}) / "a.yml"
    yaml_files.guard_recipe(path)
    assert yaml_files.read_typed(path)["b"] == {"x": [1, 2], "y": {"x": [1, 2]}}


def test_a_hazard_is_found_after_a_line_that_only_the_builder_reads(write):
    path = write({"meta.yaml": "a: b: c\nextra: &x [*x]\n"}) / "meta.yaml"
    with pytest.raises(InputError, match=r"meta\.yaml:2: refers to itself"):
        yaml_files.guard_recipe(path)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("target-gpus = " + "[" * 5000 + "]" * 5000, "nested more than"),
        ("target-gpus = " + "{a.a.a = " * 30 + "1" + "}" * 30, "nested more than"),
        ("a" + ".a" * 100_000 + " = 1", "nested more than"),
        ("target-gpus = " + "9" * 5000, "64 bits"),
        ("target-gpus = 0x" + "f" * 5000, "64 bits"),
        ("# a remark\n" * 50_000 + "colour = 1", "unknown key"),
    ],
    ids=range(6),
)
def test_toml(text, message, forgeline, write, monkeypatch):
    monkeypatch.chdir(write(RECIPE | {"forgeline.toml": f"version = 1\n{text}\n"}))
    outcome = forgeline("check", "--format", "json")
    [finding] = outcome.json["findings"]
    assert (outcome.status, finding["file"]) == (2, "forgeline.toml")
    assert message in finding["message"]


@pytest.mark.parametrize("platform", ["[" * 100_000, "9" * 5000, r'"\u0000"', r'"\ud800"'], ids=range(4))
def test_lock(platform, write):
    rest = '"channels": [], "specs": [], "virtual_packages": [], "variables": {}, "packages": []'
    folder = write({"a.lock": f'{{"version": 1, {rest}, "platform": {platform}}}'})
    with pytest.raises(InputError, match=r"a\.lock: is not a lock"):
        locks.read(folder / "a.lock")

"""Builds for Arm and Windows, with their tests under qemu and Wine."""

import json
import shutil
from pathlib import Path

import pytest

from forgeline.build.emulation.batch import to_bash
from forgeline.feedstock import MatrixOptions
from forgeline.feedstock.build_machine import glibc_for
from forgeline.feedstock.cross_builds import load_to_build, load_to_check
from support.pe_files import dll, exe
from support.recipes import feedstock, pins, recipe
from support.wine import wine as wine

pytestmark = pytest.mark.real

SAXPY = Path(__file__).parents[2] / "examples/saxpy"
MAIN = '#include <stdio.h>\nint main(int n, char **v) { puts("hello"); return n - 1; }\n'
ARM = """
source: {path: ../src}
build:
  script: mkdir -p $PREFIX/bin && $CC main.c -o $PREFIX/bin/hello
requirements:
  build: ["${{ compiler('c') }}", "${{ stdlib('c') }}"]
tests:
  - script:
      - hello | grep hello
      - $CROSSCOMPILING_EMULATOR $PREFIX/bin/hello
      - ldd -r $PREFIX/bin/hello | grep libc.so.6
      - $CC main.c -o again
      - ./again
      - LAST
    files: {source: [main.c]}
    requirements:
      run: ["${{ compiler('c') }}", "${{ stdlib('c') }}"]
"""
WINDOWS = """
source: {path: ../src}
build:
  script:
    - test -z "$(env | grep 'not for the script')"
    - mkdir -p $PREFIX/Library/bin && cp *.exe *.dll $PREFIX/Library/bin
tests:
  - script:
      - if not exist %LIBRARY_BIN%\\K.dll exit 1
      - LAST
"""


@pytest.fixture
def build(forgeline):
    def call(root, platform, *more):
        outcome = forgeline("build", root, "--platform", platform, "--format", "json", *more)
        return outcome.json["results"][0], outcome.json["findings"]

    return call


@pytest.mark.parametrize(
    ("last", "status", "tests"),
    [
        ("hello", "built", "passed"),
        pytest.param("hello wrong", "failed", "none", marks=pytest.mark.full),
        pytest.param("$CC main.c -o late && env ./late", "built", "skipped", marks=pytest.mark.full),
    ],
)
def test_an_arm_package_is_tested_under_qemu(write, build, last, status, tests):
    compilers = pins(c_compiler="gcc", c_compiler_version="14", c_stdlib="sysroot", c_stdlib_version="2.28")
    root = write(feedstock(recipe(ARM.replace("LAST", last)), compilers) | {"src/main.c": MAIN})
    result, findings = build(root, "linux-aarch64", "--output-dir", root / "output")
    assert (result["status"], result["tests"]) == (status, tests), findings
    if tests == "passed":
        assert json.loads(Path(f"{result['packages'][0]}.build.json").read_text())["emulator"] == "qemu"


@pytest.fixture
def windows_feedstock(write, monkeypatch):
    monkeypatch.setenv("PRIVATE_NOTE", "not for the script")

    def call(last):
        root = write(feedstock(recipe(WINDOWS.replace("LAST", last))) | {"src/README": ""})
        (root / "src/app.exe").write_bytes(exe(imports={"k.dll": ["f"]}))
        (root / "src/needy.exe").write_bytes(exe(imports={"amdhip64.dll": ["f"]}))
        (root / "src/k.dll").write_bytes(dll("f"))
        return root

    return call


@pytest.mark.full
@pytest.mark.usefixtures("wine")
@pytest.mark.parametrize(
    ("last", "status", "skips"),
    [("app --help", "built", 0), ("needy", "failed", 0), ("app || exit 0", "built", 1)],
)
def test_a_windows_package_is_tested_under_wine(windows_feedstock, build, last, status, skips):
    root = windows_feedstock(last)
    result, findings = build(root, "win-64", "--output-dir", root / "output")
    assert (result["status"], len(result["skipped_tests"])) == (status, skips), findings


def test_a_windows_build_is_isolated_too_and_then_not_tested(windows_feedstock, build):
    """Process ids start anew in the sandbox."""
    root = windows_feedstock("app")
    text = (root / "recipe/recipe.yaml").read_text().replace("test -z", "test $$ -lt 20 -a -z")
    (root / "recipe/recipe.yaml").write_text(text)
    result, findings = build(root, "win-64", "--output-dir", root / "output", "--isolate")
    assert (result["status"], result["tests"]) == ("built", "skipped"), findings


@pytest.mark.parametrize(
    ("line", "command"),
    [
        ('app "two words" %PREFIX%/x', "wine app 'two words' /p/x"),
        ("IF NOT EXIST %prefix%\\\\a\\b.h exit /b 1", "exists /p/a/b.h"),
        ('if exist "%PREFIX%\\a b" (exit 1)', "absent '/p/a b'"),
        ("app > out.txt", None),
        ("app %UNKNOWN%", None),
        ("copy a b", None),
    ],
)
def test_only_plain_batch_lines_are_run(line, command):
    translated = to_bash(f"@echo on\n{line}\nif errorlevel 1 exit 1", {"PREFIX": "/p"}, "app".__eq__)
    assert translated == (([command], "") if command else ([], line))


def test_check_and_build_agree_on_the_machine(write):
    rows = pins(c_compiler=["gcc", "vs2022"], c_stdlib="m2w64-sysroot", c_stdlib_version="12")
    needs = "requirements:\n  build:\n    - ${{ compiler('c') }}\n    - ${{ stdlib('c') }}"
    root, options = write(feedstock(recipe(needs), rows)), MatrixOptions(platform="win-64")
    checked = {v.config["c_compiler"]: v.build_platform for v in load_to_check(root, options).variants}
    assert checked == {"gcc": "linux-64", "vs2022": "win-64"}
    [built] = load_to_build(root, options).variants
    assert (built.config["c_compiler"], glibc_for(built, "2.34")) == ("gcc", "2.34")


@pytest.mark.full
def test_saxpy_from_init_is_built_for_both(forgeline, build, wine, tmp_path):
    root = Path(shutil.copytree(SAXPY, tmp_path / "saxpy"))
    platforms = ("--platform", "win-64", "--platform", "linux-aarch64")
    assert forgeline("init", root, "--cuda", "none,12.8", *platforms).status == 0
    for platform, variant, emulator in (("linux-aarch64", "cpu", "qemu"), ("win-64", "cpu-mkl", "Wine")):
        result, findings = build(root, platform, "--only", variant, "--output-dir", tmp_path / "output")
        assert (result["tests"], result["emulator"], result["skipped_tests"]) == ("passed", emulator, []), (
            findings
        )

"""Build the core from a committed lock and run its C++ tests, plainly and under the sanitizers."""

import shutil
import subprocess
import sys
from xml.etree import ElementTree as ET

import pytest

from support.own_channel import ROOT

pytestmark = pytest.mark.real

# A CUDA build has every test of a CPU build, and only CUDA 10.0 reaches all of test_machines.cpp.
VARIANT = "cuda10.0-openblas"
TESTS = ("addons", "arguments", "command", "machines", "models", "selftest_cpu", "selftest_gpu", "truncated")


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    folder = tmp_path_factory.mktemp("compilers")
    yield folder / "env"
    shutil.rmtree(folder)


@pytest.fixture(scope="module", params=["release", "sanitize"])
def results(request, prefix, tmp_path_factory):
    """The JUnit test cases of one CMake preset, by name."""
    folder = tmp_path_factory.mktemp(request.param)
    source = shutil.copytree(ROOT / "src/forgecore", folder / "src/forgecore", ignore=lambda *_: ["build"])
    report = folder / "ctest.xml"
    script = 'cmake --preset "$1" && cmake --build --preset "$1" && ctest --preset "$1" --output-junit "$2"'
    command = [sys.executable, "-m", "forgeline", "env", "run", ROOT, "--only", VARIANT, "--locked"]
    command += ["--prefix", prefix, "--", "bash", "-c", script, "bash", request.param, report]
    done = subprocess.run(command, cwd=source, capture_output=True, text=True)
    assert report.exists(), done.stdout + done.stderr
    return {case.get("name"): case for case in ET.parse(report).iter("testcase")}


def test_every_ctest_test_is_listed_here(results):
    assert sorted(results) == sorted(TESTS)


@pytest.mark.parametrize("name", TESTS)
def test_ctest(results, name):
    case = results[name]
    output = case.findtext("system-out", "")
    # ctest also reports a test as skipped when it could not start, which has to fail here.
    if case.find("skipped[@message='SKIP_REGULAR_EXPRESSION_MATCHED']") is not None:
        pytest.skip(next(line for line in output.splitlines() if line.startswith("SKIPPED")))
    assert case.get("status") == "run", output

"""The real matrix. Each package's own test section runs as part of its build."""

import json
import os
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest

from forgeline.build import build_matrix
from forgeline.build.package_info import differing_files, read_info
from forgeline.builders import tools
from forgeline.conda.package_cache import rattler_cache
from forgeline.feedstock import MatrixOptions, Selection, load_matrix
from forgeline.util.cache import cache_root
from support.own_channel import ROOT, built

pytestmark = pytest.mark.real

CORE = [
    f"{cuda}-{blas}" for cuda in ("cpu", "cuda10.0", "cuda12.8", "cuda13.0") for blas in ("mkl", "openblas")
]
PAIR = ("cpu-openblas", "cuda12.8-mkl")
ADD_ONS = ("forgecore-python", "forgecore-image", "forgecore-binconv", "forgecore-mpi")


@pytest.fixture
def install(conda_prefix, own_channel, tmp_path):
    """Install from our channel with conda or micromamba, as on a machine with that driver."""

    def call(solver, driver, *specs):
        argv = [conda_prefix(solver) / "bin" / solver, "create", "--yes", "--quiet", "-p", tmp_path / "env"]
        channels = ["--override-channels", "-c", own_channel, "-c", "conda-forge"]
        variables = {"CONDA_OVERRIDE_CUDA": driver, "CONDA_REGISTER_ENVS": "false"}
        subprocess.run([*argv, *channels, *specs], env=os.environ | variables, check=True)
        return tmp_path / "env"

    yield call
    shutil.rmtree(tmp_path / "env", ignore_errors=True)


def run_in(prefix, *argv):
    path = {"PATH": f"{prefix}/bin:{os.environ['PATH']}", "CONDA_PREFIX": str(prefix)}
    done = subprocess.run(argv, env=os.environ | path, cwd=prefix, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def core_build(prefix):
    [record] = prefix.glob("conda-meta/forgecore-[0-9]*.json")
    return json.loads(record.read_text())["build"]


def test_the_matrix_has_eight_core_variants_and_each_add_on_once():
    others = ["binconv", "cpuonly", "forgeline", "halide", "image", "mpi/mpich", "mpi/openmpi", "python"]
    assert [variant.id for variant in load_matrix(ROOT).variants] == CORE + others


def test_each_source_has_a_copy_of_the_licence():
    """A link would be packaged as a link, which leads nowhere."""
    for path in (ROOT / "recipe/cpuonly", *ROOT.glob("src/forgecore*")):
        assert not (path / "LICENSE").is_symlink()
        assert (path / "LICENSE").read_text() == (ROOT / "LICENSE").read_text()


def test_a_cpu_and_a_cuda_variant_build_and_pass_their_tests(own_output):
    cpu, cuda = built(own_output, *PAIR).values()
    assert (cpu.tests, cpu.skipped_tests, cuda.tests) == ("passed", (), "passed")
    if not os.path.exists("/dev/nvidiactl"):  # noqa: PTH110
        assert any("GPU" in line for line in cuda.skipped_tests)
    assert "licenses/LICENSE" in read_info(cpu.packages[0])
    assert "__cuda" in read_info(cuda.packages[0])["index.json"]["depends"]


@pytest.mark.full
@pytest.mark.parametrize("solver", ["conda", "micromamba"])
@pytest.mark.parametrize(
    ("driver", "specs", "expected"),
    [
        ("", "forgecore", "cpu_mkl_"),
        ("10.2", "forgecore", "cuda100_mkl_"),
        ("12.4", "forgecore", "cuda128_mkl_"),
        ("13.0", "forgecore", "cuda130_mkl_"),
        ("10.2", "forgecore cpuonly", "cpu_mkl_"),
        ("13.0", "forgecore cpuonly", "cpu_mkl_"),
        ("", "forgecore=*=*openblas*", "cpu_openblas_"),
        ("12.4", "forgecore=*=*openblas*", "cuda128_openblas_"),
    ],
)
def test_each_machine_installs_its_variant(install, solver, driver, specs, expected):
    prefix = install(solver, driver, *specs.split())
    assert core_build(prefix).startswith(expected)
    run_in(prefix, "forgecore", "selftest")


@pytest.mark.full
@pytest.mark.parametrize(("driver", "variant"), [("", "cpu_openblas_"), ("12.8", "cuda128_mkl_")])
def test_all_add_ons_work_in_one_environment(install, driver, variant):
    prefix = install("micromamba", driver, f"forgecore=*={variant}*", *ADD_ONS, "pillow", "pytest", "scipy")
    assert core_build(prefix).startswith(variant)
    tests = shutil.copytree(ROOT / "recipe/python/tests", prefix / "tests")
    assert " passed" in run_in(prefix, "pytest", "-q", tests)


@pytest.mark.full
def test_other_pins_build_with_no_recipe_edited(write):
    folder = write({"older.yaml": "libopencv:\n  - 4.12\nlibprotobuf:\n  - 6.31.1\n"})
    results = built(folder / "output", "image", options=MatrixOptions(variant_files=(folder / "older.yaml",)))
    core, image = (" ".join(read_info(one.packages[0])["index.json"]["depends"]) for one in results.values())
    assert "libprotobuf >=6.31.1,<6.31.2" in core
    assert "libopencv >=4.12.0,<4.12.1" in image


@pytest.mark.full
@pytest.mark.parametrize("id_", PAIR)
def test_conda_build_makes_the_same_files_and_dependencies(own_output, tmp_path, id_):
    def contents(result):
        info = read_info(result[id_].packages[0])
        paths = [path["_path"] for path in info["paths.json"]["paths"]]
        # There rattler-build keeps the test section's own files, which conda-build keeps under info/.
        payload = [path for path in paths if not path.startswith("etc/conda/test-files/")]
        return (
            sorted(payload),
            sorted(info["index.json"]["depends"]),
            sorted(info["index.json"]["constrains"]),
        )

    by_conda_build = built(tmp_path, id_, options=MatrixOptions(builder="conda-build"))
    assert contents(by_conda_build) == contents(built(own_output, id_))


@pytest.mark.full
def test_the_packages_are_reproducible(own_output):
    assert [result.verified for result in built(own_output, *PAIR, verify=True).values()] == [True, True]


@pytest.mark.full
def test_another_checkout_with_another_cache_gives_the_same_binaries(own_output, monkeypatch):
    [first] = built(own_output, PAIR[0])[PAIR[0]].packages
    with tempfile.TemporaryDirectory() as name:  # a shorter path than pytest's
        folder = Path(name)
        for part in ("recipe", "src/forgecore"):
            shutil.copytree(ROOT / part, folder / part)
        (folder / "cache").mkdir()
        (folder / "cache/tools").symlink_to(cache_root() / "tools")
        (folder / "cache/rattler").symlink_to(rattler_cache())
        monkeypatch.setenv("FORGELINE_CACHE", str(folder / "cache"))
        monkeypatch.setenv("CCACHE_DIR", str(folder / "ccache"))
        [second] = build_matrix(
            folder, selection=Selection(only=PAIR[:1]), output_dir=folder / "output"
        ).results
        assert second.compiler_cache.misses > second.compiler_cache.hits  # CMake repeats a probe
        assert [
            name for name in differing_files(first, *second.packages) if not name.startswith("info/")
        ] == []


@pytest.mark.full
def test_plain_rattler_build_makes_the_same_package(own_output, write):
    folder = write({"one.yaml": "blas_impl: [openblas]\n"})
    zipped = ("c_compiler_version", "cxx_compiler_version", "fortran_compiler_version", "c_stdlib_version")
    keys = next(variant for variant in load_matrix(ROOT).variants if variant.id == PAIR[0]).pins.keys
    rows = [f"--variant={key}={keys[key].values[0].text}" for key in (*zipped, "cuda_compiler_version")]
    argv = [tools.executable("rattler-build"), "build", "-r", ROOT / "recipe", "-m", "one.yaml", *rows]
    subprocess.run(argv, cwd=folder, env=tools.environment("rattler-build"), check=True)
    [ours] = built(own_output, PAIR[0])[PAIR[0]].packages
    assert [path.name for path in folder.glob("output/*/*.conda")] == [ours.name]

import os
import subprocess
from pathlib import Path

import pytest

from forgeline.builders import ccache, ccache_launcher

pytestmark = pytest.mark.real

COMPILER = """\
#!/bin/sh
case " $* " in *" -E "*) body='int a;' ;; *) body=object ;; esac
while [ $# -gt 0 ] && [ "$1" != -o ]; do shift; done
echo "$body" > "${2:-/dev/stdout}"
"""


@pytest.fixture
def is_hit(build_tools, tmp_path):
    """Compile the same file in a work folder, which @ stands for in the values."""

    def call(name, compiler, options="", **values):
        folder = tmp_path / name
        launcher = ccache_launcher.write(folder, build_tools["FORGELINE_CCACHE"])
        for file, text in {compiler: COMPILER, "a.c": "int a;\n", "options": options}.items():
            (folder / file).write_text(text)
        (folder / compiler).chmod(0o755)
        variables = {
            "PATH": os.defpath,
            "CCACHE_DIR": str(tmp_path / "cache"),
            "CCACHE_BASEDIR": str(folder),
            "CCACHE_COMPILERCHECK": "content",
            "CCACHE_COMPILERTYPE": "gcc",
            "CCACHE_STATSLOG": str(folder / "ccache.log"),
            **{name: value.replace("@", str(folder)) for name, value in values.items()},
        }
        subprocess.run(
            [launcher, folder / compiler, "-c", "a.c", "-o", "a.o"], cwd=folder, env=variables, check=True
        )
        statistics = ccache.read_statistics(folder)
        assert statistics.hits + statistics.misses == 1
        return bool(statistics.hits)

    return call


@pytest.mark.parametrize(
    ("compiler", "name"),
    [
        ("nvcc", "NVCC_APPEND_FLAGS"),
        ("nvcc", "NVCC_PREPEND_FLAGS"),
        ("nvcc", "NVCC_CCBIN"),
        ("nvcc", "PTXAS_FLAGS"),
        ("clang", "CCC_OVERRIDE_OPTIONS"),
        ("mpicc", "OMPI_CFLAGS"),
    ],
)
def test_a_value_counts_but_not_the_work_folder_in_it(is_hit, compiler, name):
    assert not is_hit("it's one", compiler, **{name: "-DA=1 -I@/include"})
    assert is_hit("two", compiler, **{name: "-DA=1 -I@/include"})
    assert not is_hit("three", compiler, **{name: "-DA=2 -I@/include"})
    assert not is_hit("four", compiler)


def test_a_folder_counts_where_a_macro_holds_it(is_hit):
    assert not is_hit("one", "nvcc", NVCC_APPEND_FLAGS="-O2 -DDATA=@/share")
    assert not is_hit("two", "nvcc", NVCC_APPEND_FLAGS="-O2 -DDATA=@/share")


def test_a_file_that_a_value_names_counts(is_hit):
    flags = {"NVCC_APPEND_FLAGS": "--options-file=@/options"}
    hits = [is_hit(name, "nvcc", text, **flags) for name, text in [("a", "-O1"), ("b", "-O1"), ("c", "-O2")]]
    assert hits == [False, True, False]


def test_cpu_and_cuda_variants_share_what_gcc_compiles(is_hit):
    assert not is_hit("cpu", "x86_64-conda-linux-gnu-cc")
    assert is_hit("cuda", "x86_64-conda-linux-gnu-cc", NVCC_PREPEND_FLAGS="-ccbin=@/c++")


def test_library_path_counts_only_by_a_specs_file(is_hit, tmp_path):
    assert not is_hit("openblas", "gcc")
    assert is_hit("mkl", "gcc", LIBRARY_PATH="/absent:@")
    (tmp_path / "specs").write_text("*cc1: -O3")
    assert not is_hit("other", "gcc", LIBRARY_PATH=f"@:{tmp_path}")


def test_include_paths_in_the_work_folder_become_relative(tmp_path):
    (build := tmp_path / "work/build").mkdir(parents=True)
    launcher = ccache_launcher.write(tmp_path, Path("/usr/bin/printenv"))
    variables = {"CPATH": f"{tmp_path}/host/include::/else where"}
    done = subprocess.run(
        [launcher, "CPATH", "C_INCLUDE_PATH"], cwd=build, env=variables, capture_output=True
    )
    assert done.stdout == b"../../host/include::/else where\n"

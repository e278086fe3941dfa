import subprocess

import pytest

from forgeline.scaffold.templating import render_template

WANTED = "-gencode=arch=compute_80,code=sm_80 -gencode=arch=compute_90,code=sm_90 "
WANTED += "-gencode=arch=compute_90,code=compute_90"


@pytest.fixture
def run(write):
    def call(function, compiler, *words):
        root = write(
            {
                "flags.sh": render_template("override_flags.sh", {}),
                compiler: '#!/bin/sh\nprintf "%s\\n" "$@"\n',
            }
        )
        (root / compiler).chmod(0o755)
        script = f'set -eu; source flags.sh; wrap it {function} "$PWD/{compiler}"; override_flags/it "$@"'
        variables = {"SRC_DIR": str(root), "CUDAARCHS": "80-real;90", "PATH": "/usr/bin:/bin"}
        done = subprocess.run(
            ["bash", "-c", script, "bash", *words],
            cwd=root,
            env=variables,
            capture_output=True,
            text=True,
            check=True,
        )
        return done.stdout.splitlines()

    return call


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        ("-arch sm_35 -c a.cu", f"-c a.cu {WANTED}"),
        (
            "--generate-code=arch=compute_52,code=[sm_52] -gencode arch=compute_60,code=sm_60 -arch=native",
            WANTED,
        ),
        ("-ccbin /usr/bin/gcc-5 --std c++11 -std=c++17", f"-std=c++14 -std=c++17 {WANTED}"),
        (
            '-Xcompiler ,"-march=native","-Werror","-g" -Werror all-warnings',
            f'-Xcompiler ,"-pipe","-pipe","-g" -Werror all-warnings {WANTED}',
        ),
        ("-Wl,-rpath,/lib", f"-Xlinker=-rpath,/lib {WANTED}"),
        ("-ptx -arch=compute_75", "-ptx -arch=compute_75"),
        ("-gencode=arch=compute_90a,code=sm_90a", "-gencode=arch=compute_90a,code=sm_90a"),
    ],
)
def test_nvcc_gets_the_recipes_architectures_and_host_compiler(run, given, expected):
    assert run("run_nvcc", "nvcc", *given.split()) == expected.split()


def test_host_compilers_lose_native_and_werror_and_nothing_else(run):
    kept = ["-Werror=format", "-DFLAGS=-march=native", "-march=haswell", "a b.c", "$(x)"]
    assert run("run_portably", "gcc", "-march=native", "-Werror", *kept) == ["-pipe", *kept]

import socket

import pytest

from forgeline.build.failures import advice_for
from support.recipes import feedstock, recipe

DEAD_ARCH = 'The CUDA compiler\n-- Configuring incomplete\n    "{}/bin/nvcc"\nUnsupported gpu architecture'


@pytest.mark.parametrize(
    ("excerpt", "step"),
    [
        ("Could NOT find ZLIB (missing: ZLIB_LIBRARY)", "`host` requirements"),
        ("a.cpp:3:10: fatal error: cblas.h: No such file or directory", "`host` requirements"),
        ("ModuleNotFoundError: No module named 'setuptools_scm'", "`host` requirements"),
        ("Could not download https://example.org/a.tar.gz", "--source"),
        ("No CMAKE_CUDA_COMPILER could be found.", "`build` requirements"),
        (DEAD_ARCH.format("/usr/local"), "this machine's own nvcc"),
        (DEAD_ARCH.format("$BUILD_PREFIX"), "forgeline nvcc"),
        ('sha256 checksum validation failed for "a.tar.gz"', "put its checksum"),
        ("g++: fatal error: Killed signal terminated program cc1plus", "CPU_COUNT"),
        ("The script stopped at: test -f lib/liba.so", "install that file"),
        ('The script stopped at: test -z "$output"', "Correct the error above"),
        ("a.cpp:6:11: error: 'g' was not declared in this scope", "Correct the error above"),
    ],
)
def test_the_next_step_fits_the_cause(excerpt, step):
    assert step in advice_for(excerpt)


@pytest.mark.real
@pytest.mark.parametrize("file", ["recipe.yaml", pytest.param("meta.yaml", marks=pytest.mark.full)])
def test_a_source_on_a_server_that_is_down_is_an_outage(forgeline, write, file):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        source = f"source:\n  url: http://127.0.0.1:{closed.getsockname()[1]}/a.tar.gz\n  sha256: {'a' * 64}"
        root = write(feedstock(recipe(source), file=file))
        outcome = forgeline("build", root, "--output-dir", root / "output", "--format=json")
    assert (outcome.status, outcome.rules) == (4, ["unavailable"])
    assert "--source" in outcome.json["findings"][0]["fix"], outcome.out

import pytest

from forgeline.build.failures import advice_for

DEAD_ARCH = 'The CUDA compiler\n-- Configuring incomplete\n    "{}/bin/nvcc"\nUnsupported gpu architecture'


@pytest.mark.parametrize(
    ("excerpt", "step"),
    [
        ("Could NOT find ZLIB (missing: ZLIB_LIBRARY)", "`host` requirements"),
        ("a.cpp:3:10: fatal error: cblas.h: No such file or directory", "`host` requirements"),
        ("No CMAKE_CUDA_COMPILER could be found.", "`build` requirements"),
        (DEAD_ARCH.format("/usr/local"), "this machine's own nvcc"),
        (DEAD_ARCH.format("$BUILD_PREFIX"), "forgeline nvcc"),
        ('sha256 checksum validation failed for "a.tar.gz"', "put its checksum"),
        ("g++: fatal error: Killed signal terminated program cc1plus", "CPU_COUNT"),
        ("The script stopped at: test -f lib/liba.so", "install that file"),
        ('The script stopped at: test -z "$output"', "Fix that"),
        ("a.cpp:6:11: error: 'g' was not declared in this scope", "Fix that"),
    ],
)
def test_the_next_step_fits_the_cause(excerpt, step):
    assert step in advice_for(excerpt)

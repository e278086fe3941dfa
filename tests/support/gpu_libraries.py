"""Files for a package whose GPU code runs only in part, or only with some drivers."""

import pytest


@pytest.fixture(scope="session")
def partly_for_volta(cc):
    """`fill` has code for 7.0 and 8.0, and `ampere` only for 8.0."""
    source = cc.file('extern "C" __global__ void ampere(int *out) { *out = 1; }', ".cu")
    code = cc.nvcc("-fatbin", code=["sm_70", "sm_80"]) + cc.run("nvcc", "-fatbin", "-arch=sm_80", source)
    return {"lib/libk.so": cc.embedding(code, section=".nv_fatbin")}


@pytest.fixture(scope="session")
def zstd_compressed(cc):
    """Machine code for 8.0."""
    code = cc.nvcc("-fatbin", "--compress-mode=size", "-Xfatbin=-compress-all", code=["sm_80"])
    return {"lib/libk.so": cc.embedding(code, section=".nv_fatbin")}

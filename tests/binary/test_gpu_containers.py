"""Kernel names, and malformed GPU containers."""

import io
import struct

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from forgeline.binary.gpu_symbols import demangle
from forgeline.binary.reader import read_binary
from support.fatbins import unit

seeded = settings(derandomize=True, deadline=None, database=None, max_examples=300)


def read(data):
    return read_binary("input", io.BytesIO(data))


@pytest.mark.parametrize("zstd", [False, True])
@pytest.mark.parametrize("arch", ["sm_80", "compute_80"])
def test_kernel_names(arch, zstd):
    [found] = read(unit(arch, "fill", "_ZN2ns5scaleIfEEvPT_", zstd=zstd)).gpu.units
    assert found.label == "fill and ns::scale"


def test_only_the_first_few_names_are_kept():
    [found] = read(unit("sm_80", *(f"k{n}" for n in range(5000)))).gpu.units
    assert found.label == "k0, k1, k2, k3, k4, k5, k6, k7 and other kernels"


def test_a_cubin_that_starts_with_its_section_table():
    names = b"\0.text.volta_gemm\0.nv.constant0.volta_gemm\0"
    header = b"\x7fELF" + struct.pack("<36xQ12xHH", 64, 2, 1)
    cubin = header + bytes(64) + struct.pack("<24xQQ24x", 192, len(names)) + names
    [found] = read(unit("sm_75", payload=cubin)).gpu.units
    assert (found.kernels, found.named_for_gpu) == (("volta_gemm",), True)


@pytest.mark.parametrize(
    ("symbol", "name"),
    [
        ("_Z4fillPi", "fill"),
        ("_ZN12_GLOBAL__N_14fillEPi", "fill"),
        ("__nv_static_26__7e84de56_8_unit3_cu_run_3__Z4fillILi42EEvPi", "fill"),
        ("_Z99short", "short"),
    ],
)
def test_demangle(symbol, name):
    assert demangle(symbol.encode()) == name


def test_a_unit_without_kernels_has_no_images():
    assert [str(arch) for arch in read(unit("sm_80", "k") + unit("sm_90 compute_90")).archs] == ["sm_80"]


@pytest.mark.parametrize("zstd", [False, True])
def test_an_image_that_cannot_be_read_still_counts(zstd):
    binary = read(unit("sm_80", payload=b"garbage!", zstd=zstd))
    assert (binary.damage, list(map(str, binary.archs))) == ("", ["sm_80"])
    assert binary.gpu.units[0].label == "kernels whose names could not be read"


@pytest.mark.parametrize(
    ("offset", "value", "damage"),
    [
        (4, struct.pack("<H", 0), "has no valid header"),
        (6, struct.pack("<H", 8), "has no valid header"),
        (8, struct.pack("<Q", 2**63), "is cut short"),
        (20, struct.pack("<I", 0), "has a malformed entry"),
        (24, struct.pack("<Q", 2**40), "has a malformed entry"),
        (44, struct.pack("<I", 5), "has a malformed entry"),
    ],
)
def test_malformed_headers(offset, value, damage):
    data = bytearray(unit("sm_80", "k"))
    data[offset : offset + len(value)] = value
    assert damage in read(data).damage


def test_too_many_kinds_of_container():
    assert "kinds of GPU container" in read(b"".join(unit(f"sm_{n}", "k") for n in range(10, 300))).damage


@pytest.fixture(scope="module")
def mixed_archive(cc):
    """Relocatable units for different GPUs, uncompressed, so that their symbol tables are read."""
    sources = {
        "sm_80": "extern __device__ int v; __global__ void k(int *x) { *x = v; }",
        "sm_90": "__device__ int v;",
    }
    flags = ("-dc", "--compress-mode=none")
    objects = [
        cc.file(
            cc.run("nvcc", *flags, cc.file(text, ".cu"), f"-gencode=arch=compute_{sm[3:]},code={sm}"), ".o"
        )
        for sm, text in sources.items()
    ]
    return cc.run("x86_64-conda-linux-gnu-ar", *objects, option="rc")


@pytest.mark.real
def test_a_unit_that_needs_a_variable_of_another(mixed_archive):
    [found] = read(mixed_archive).gpu.units
    [(user, owner)] = found.link.uses
    assert [str(image.arch) for image in (*user, *owner)] == ["sm_80", "sm_90"]


@pytest.mark.real
@seeded
@given(st.lists(st.tuples(st.integers(0, 4000), st.sampled_from([0, 1, 64, 255])), min_size=1, max_size=60))
def test_a_corrupt_cubin_does_not_spoil_the_archive(mixed_archive, changes):
    data = bytearray(mixed_archive)
    container = data.index(b"\x50\xed\x55\xba")
    start = data.index(b"\x7fELF", container)
    end = container + 16 + int.from_bytes(data[container + 8 : container + 16], "little")
    for position, value in changes:
        data[start + position % (end - start)] = value
    binary = read(data)
    assert not binary.damage
    assert set(map(str, binary.archs)) <= {"sm_80", "sm_90"}

"""The readers on what real compilers write."""

import io
import re
import subprocess

import pytest

from forgeline.binary.reader import read_binary
from forgeline.cuda import Version
from support.binaries import Compilers

pytestmark = pytest.mark.real


def read(data):
    return read_binary("input", io.BytesIO(data))


def archs(data):
    binary = read(data)
    assert not binary.damage
    return list(map(str, binary.archs))


def test_linkage_equals_readelf(cc):
    path = (cc.prefix / "lib/libstdc++.so.6").resolve()
    readelf = [cc.prefix / "bin/x86_64-conda-linux-gnu-readelf", "-dVW", path]
    listing = subprocess.run(readelf, capture_output=True, text=True, check=True).stdout
    linkage = read(path.read_bytes()).linkage
    assert linkage.soname == "libstdc++.so.6"
    assert list(linkage.needed) == re.findall(r"Shared library: \[(.*)\]", listing)
    assert [":".join(linkage.run_path)] == re.findall(r"Library r\w*path: \[(.*)\]", listing)
    versions = [name for names in linkage.symbol_versions.values() for name in names]
    assert versions == re.findall(r"Name: (\S+) +Flags: none", listing)


def test_a_program_is_told_from_a_library(cc):
    assert (read(cc.program()).kind, read(cc.library()).kind) == ("program", "library")


def test_section_headers_are_not_needed(cc):
    data = bytearray(cc.gpu_library("sm_70", needs=["libz.so.1"]))
    data[0x28:0x30], data[0x3C:0x40] = bytes(8), bytes(4)
    assert read(data).linkage.needed == ("libz.so.1",)
    assert archs(data) == ["sm_70"]


def test_debug_information_needs_nothing(cc):
    library = cc.file(cc.library(source="void f(void) {}", needs=["libz.so.1"]))
    subprocess.run(
        [cc.prefix / "bin/x86_64-conda-linux-gnu-objcopy", "--only-keep-debug", library], check=True
    )
    binary = read(library.read_bytes())
    assert (binary.kind, binary.damage, binary.linkage.needed) == ("object", "", ())


def test_a_truncated_library_is_damaged(cc):
    assert "but the file has only 3,000" in read(cc.library()[:3000]).damage


def test_names_in_strings(cc):
    source = 'const char *a = "libcublas.so.12", *b = "/x/libfoo-1.2.so", *c = "library.sort";'
    assert read(cc.library(source=source, needs=["libz.so.1"])).names == {"libcublas.so.12", "libfoo-1.2.so"}


def test_shared_library_from_nvcc(cc):
    data = cc.nvcc("-shared", "-Xcompiler=-fPIC", code=["sm_70", "sm_90a", "compute_80"])
    assert archs(data) == ["sm_70", "compute_80", "sm_90a"]
    assert {image.ptx_isa for image in read(data).images} == {None, Version(8, 7)}
    assert not any(image.embedded for image in read(data).images)


def test_relocatable_code_counts_in_an_archive_and_once_linked(cc):
    code = cc.file(cc.nvcc("-dc", "-Xcompiler=-fPIC", code=["sm_70", "compute_70"]), ".o")
    static = cc.run("x86_64-conda-linux-gnu-ar", code, option="rc")
    linked = cc.run("nvcc", "-shared", "-arch=sm_70", code)
    assert archs(static) == ["compute_70", "sm_70"]
    assert b"__nv_relfatbin" in linked
    assert archs(linked) == ["compute_70", "sm_70"]
    assert "archive member" in read(static[:-100]).damage


@pytest.mark.parametrize(
    ("form", "name"), [("-fatbin", "sm_80"), ("-cubin", "sm_90a"), ("-ptx", "compute_52")]
)
def test_images_in_files_and_among_data(cc, form, name):
    image = cc.nvcc(form, code=[name])
    assert archs(image) == archs(cc.embedding(image)) == [name]
    assert all(image.embedded for image in read(cc.embedding(image)).images)


def test_a_compilers_template_is_not_code(cc):
    assert archs(cc.embedding(b".version 6.3\n.target sm_30\n\0.entry %s(")) == []


def test_family_targets(conda_prefix, tmp_path):
    newer = Compilers(conda_prefix("cuda-nvcc=13.0", "gxx=14"), tmp_path)
    assert archs(newer.nvcc("-fatbin", code=["sm_100f", "compute_100f"])) == ["compute_100f", "sm_100f"]
    assert archs(newer.nvcc("-cubin", code=["sm_120f"])) == ["sm_120f"]

import bz2
import json
import tarfile
import tracemalloc

import pytest

from forgeline.binary import archive, read_archive
from forgeline.model.records import PACKAGE_SUFFIXES
from support.archives import container, member, rewrite
from support.channels import add_package

FILES = {"lib/k.fatbin": container("sm_70"), "bin/run": "#!/bin/sh\nexec ld.so libfoo.so.1\n"}


@pytest.fixture
def package(tmp_path):
    return add_package(tmp_path, "k", files=FILES, suffix=".tar.bz2")


@pytest.mark.parametrize("suffix", PACKAGE_SUFFIXES)
def test_both_formats_under_any_name(tmp_path, suffix):
    path = add_package(tmp_path, "k", files=FILES, depends=["zlib"], suffix=suffix)
    read = read_archive(path.rename(tmp_path / f"k (1){suffix}"))
    assert (read.label, read.metadata.depends, read.names) == ("k 1.0 0", ("zlib",), {"libfoo.so.1"})
    assert {
        path: file._replace(absolute_paths=()) for path, file in read.files.items()
    } == read.metadata.listed
    assert read.files["bin/run"].absolute_paths == ("/bin/sh",)
    assert [(binary.path, str(*binary.sass)) for binary in read.binaries] == [("lib/k.fatbin", "sm_70")]


@pytest.mark.parametrize("suffix", PACKAGE_SUFFIXES)
def test_every_truncation_is_damage(tmp_path, suffix):
    path = add_package(tmp_path, "k", files=FILES, suffix=suffix)
    whole = path.read_bytes()
    for length in (*range(0, len(whole), 37), len(whole) - 1):
        path.write_bytes(whole[:length])
        assert "cut short or damaged" in read_archive(path).damage


def test_a_hard_link_is_the_file_again(package):
    read = read_archive(rewrite(package, member("lib/again", type=tarfile.LNKTYPE, linkname="lib/k.fatbin")))
    assert [binary.path for binary in read.binaries] == ["lib/again", "lib/k.fatbin"]
    assert read.files["lib/again"] == read.files["lib/k.fatbin"]


@pytest.mark.parametrize(
    ("bad", "said"),
    [
        (member("../escaped"), "outside the environment"),
        (member("lib/../../escaped"), "outside the environment"),
        (member("/escaped"), "outside the environment"),
        (member("pipe", type=tarfile.FIFOTYPE), "neither a plain file nor a link"),
        (member("link", type=tarfile.LNKTYPE, linkname="nothing"), "not in the archive"),
        (member("info/index.json", b"{"), "not valid JSON"),
        (member("info/index.json", b"[" * 100_000), "not valid JSON"),
        (member("info/index.json", b"[]"), "not a JSON object"),
        (member("info/index.json", b'{"name": "k", "depends": [1]}'), "not a list of texts"),
        (member("info/paths.json", b'{"paths": [{}]}'), "without a path"),
    ],
)
def test_bad_members(package, bad, said):
    assert said in read_archive(rewrite(package, bad)).damage


@pytest.mark.parametrize(
    ("kind", "said"), [(tarfile.REGTYPE, "limit of 32 GiB"), (tarfile.XHDTYPE, "a header in the archive")]
)
def test_a_claimed_size_is_refused_before_it_is_read(package, kind, said):
    header, _ = member("big", type=kind, size=2**40)
    package.write_bytes(bz2.compress(header.tobuf(tarfile.GNU_FORMAT) + bytes(10_000)))
    assert said in read_archive(package).damage


def test_a_recipe_of_any_depth_is_harmless(package):
    recipe = member("info/recipe/meta.yaml", b"[" * 1_000_000 + b"missing_dso_whitelist")
    assert read_archive(rewrite(package, recipe)).metadata.allowed_missing == ()


def test_member_limit(package, monkeypatch):
    monkeypatch.setattr(archive, "MAX_MEMBERS", 3)
    assert "more members than the limit of 3" in read_archive(package).damage


def test_memory_does_not_grow_with_a_member(tmp_path, monkeypatch):
    monkeypatch.setattr("forgeline.binary.read_ahead._CHUNKS_AHEAD", 4)
    path = add_package(tmp_path, "k", files={"k.fatbin": container("sm_70", payload=bytes(64 * 2**20))})
    tracemalloc.start()
    try:
        assert read_archive(path).binaries[0].sass
        assert tracemalloc.get_traced_memory()[1] < 16 * 2**20
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize(
    ("name", "recipe", "allowed"),
    [
        ("meta.yaml", {"build": {"missing_dso_whitelist": ["*/libx.*"]}}, ("*/libx.*",)),
        (
            "rendered_recipe.yaml",
            {"recipe": {"build": {"dynamic_linking": {"missing_dso_allowlist": ["libx.*"]}}}},
            ("libx.*",),
        ),
        ("meta.yaml", ["missing_dso_whitelist"], ()),
    ],
)
def test_the_recipes_allow_list(package, name, recipe, allowed):
    read = read_archive(rewrite(package, member(f"info/recipe/{name}", json.dumps(recipe).encode())))
    assert (read.damage, read.metadata.allowed_missing) == ("", allowed)

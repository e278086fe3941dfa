"""Seeded property tests of the parsers."""

import bz2
import io
import re
from pathlib import Path

import markupsafe._speedups
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from binary.fuzz import target
from forgeline.binary.bounded_reader import BoundedReader, Span
from forgeline.binary.reader import read_binary
from support.archives import container
from support.channels import add_package

seeded = settings(derandomize=True, deadline=None, database=None, max_examples=120)

ELF = Path(markupsafe._speedups.__file__).read_bytes()
PTX = b".version 6.3\n.target sm_35\n.address_size 64\n.visible .entry k() { ret; }\n"

names = st.builds(
    "{}_{}{}".format,
    st.sampled_from(["sm", "compute"]),
    st.integers(30, 130),
    st.sampled_from(["", "a", "f"]),
)
edits = st.lists(
    st.tuples(
        st.one_of(st.integers(-2500, 1500), st.integers(0, 2**16)),  # headers lie at both ends
        st.one_of(
            st.binary(min_size=1, max_size=8), st.sampled_from([b"\xff" * 8, bytes(8), b"\xff\xff\xff\x7f"])
        ),
    ),
    min_size=1,
    max_size=6,
)


def archs(data):
    binary = read_binary("input", io.BytesIO(data))
    assert not binary.damage
    return set(map(str, binary.archs))


def archive(data):
    header = b"k.o/".ljust(48) + str(len(data)).encode().ljust(10) + b"`\n"
    return b"!<arch>\n" + header + data + b"\n" * (len(data) % 2)


@pytest.fixture(scope="module", params=["elf", "archive", "container", "conda", "tar.bz2", "tar"])
def sample(request, tmp_path_factory):
    code = container("sm_70", "compute_90a")
    plain = {"elf": ELF, "archive": archive(code + PTX), "container": code}
    if request.param in plain:
        return plain[request.param]
    suffix = ".conda" if request.param == "conda" else ".tar.bz2"
    files = {"lib/libk.so": ELF, "k.fatbin": code}
    data = add_package(tmp_path_factory.mktemp("sample"), "k", files=files, suffix=suffix).read_bytes()
    return bz2.decompress(data) if request.param == "tar" else data


@seeded
@given(changes=edits, kept=st.one_of(st.just(1), st.floats(0, 1)))
def test_no_mutation_raises(sample, changes, kept):
    data = bytearray(sample)
    for position, replacement in changes:
        start = position % len(data)
        data[start : start + len(replacement)] = replacement
    target(bytes(data[: int(len(data) * kept)]))


@seeded
@given(st.lists(st.tuples(st.lists(names, max_size=5), st.integers(0, 40)), min_size=1, max_size=5))
def test_padded_containers_give_what_was_put_in(parts):
    data = b"".join(container(*code) + bytes(padding) for code, padding in parts)
    assert archs(data) == {name for code, _ in parts for name in code}


@seeded
@given(st.lists(names, min_size=1, max_size=5), st.integers(0, 20_000), st.integers(1, 5))
def test_code_is_found_at_any_offset_among_false_starts(code, offset, false_starts):
    noise = b"\x50\xed\x55\xba" * false_starts + b"x" * offset
    assert archs(archive(noise + container(*code) + noise + PTX)) == {*code, "compute_35"}


@seeded
@given(st.lists(names, min_size=1, max_size=3), st.data())
def test_a_container_that_is_cut_short_is_damaged(code, data):
    whole = container(*code)
    assert read_binary("input", io.BytesIO(whole[: data.draw(st.integers(4, len(whole) - 1))])).damage


@seeded
@given(st.sets(st.one_of(st.integers(4080, 4100), st.integers(0, 30_000)), max_size=8))
def test_searching_in_chunks_equals_searching_the_whole(offsets):
    data = bytearray(31_000)
    for offset in offsets:
        data[offset : offset + 6] = b"needle"
    pattern = re.compile(b"needle")
    found = BoundedReader(io.BytesIO(data)).matches(pattern, Span(0, len(data)))
    assert [offset for offset, _ in found] == [match.start() for match in pattern.finditer(data)]

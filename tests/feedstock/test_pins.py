import pytest

from forgeline.builders.conda_build.builder import variant_config
from forgeline.feedstock.layering import ZipLengthError, merge_variant_files
from forgeline.feedstock.selectors import Selectors
from forgeline.feedstock.variant_file import read_variant_file
from support.recipes import pins

ZIPPED = pins(
    cuda=["None", "11.8", "12.8"], gcc=["14", "11", "14"], blas=["mkl", "open"], zip_keys=[("cuda", "gcc")]
)


@pytest.fixture
def layered(write):
    def call(*texts, select_zip_rows=False):
        folder = write({f"{number}.yaml": text for number, text in enumerate(texts)})
        selectors = Selectors("linux-64", "linux-64", {})
        return merge_variant_files(
            [read_variant_file(folder / f"{n}.yaml", selectors) for n in range(len(texts))],
            select_zip_rows=select_zip_rows,
        )

    return call


def test_the_later_layer_wins_key_by_key(layered):
    merged = layered(pins(a=["1", "2"], b="1"), pins(a="3"))
    assert {name: (key.texts, key.file.name) for name, key in merged.keys.items()} == {
        "a": (["3"], "1.yaml"),
        "b": (["1"], "0.yaml"),
    }


def test_combinations_follow_the_zip_groups(layered):
    merged = layered(ZIPPED)
    assert [tuple(row.values()) for row in merged.combinations({"cuda", "gcc"})] == [
        ("None", "14"),
        ("11.8", "11"),
        ("12.8", "14"),
    ]
    assert len(list(merged.combinations({"gcc", "blas"}))) == 4


def test_narrowing_keeps_whole_rows(layered):
    narrowed = layered(ZIPPED).narrowed({"gcc": "14", "blas": "mkl"})
    assert [narrowed.texts(name) for name in ("cuda", "gcc", "blas")] == [
        ["None", "12.8"],
        ["14", "14"],
        ["mkl"],
    ]


def test_groups_that_overlap_join_and_absent_keys_leave(layered):
    merged = layered(ZIPPED, pins(libc=["1", "2", "3"], zip_keys=[("gcc", "libc", "absent")]))
    assert merged.zip_groups == (("cuda", "gcc", "libc"),)


def test_a_subset_picks_rows_only_where_the_builder_does(layered):
    assert layered(ZIPPED, pins(cuda="11.8"), select_zip_rows=True).texts("gcc") == ["11"]
    with pytest.raises(ZipLengthError, match=r"cuda has 1 .*1\.yaml:1\)\ngcc has 3 .*0\.yaml:5"):
        layered(ZIPPED, pins(cuda="11.8"))
    with pytest.raises(ZipLengthError):
        layered(ZIPPED, pins(cuda="13.0"), select_zip_rows=True)


def test_conda_builds_options_add_up_and_reach_only_it(layered):
    merged = layered("pin_run_as_build:\n  a: x\n", "pin_run_as_build:\n  b: x.x\n")
    assert variant_config(merged) == {"pin_run_as_build": {"a": "x", "b": "x.x"}}
    assert merged.config == {}

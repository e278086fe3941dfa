from dataclasses import replace
from pathlib import Path

import pytest

from forgeline import InputError, MatrixOptions, NothingSelectedError, Selection

IDS = ["cpu-mkl", "cpu-openblas", "cuda12.8-mkl", "cuda12.8-openblas", "mpi/mpich"]


def test_a_lone_value_is_not_taken_for_its_letters():
    options = MatrixOptions(variant_files="more.yaml", channels="mine")
    assert (options.variant_files, options.channels) == ((Path("more.yaml"),), ("mine",))
    assert replace(options) == options == MatrixOptions(variant_files=[Path("more.yaml")], channels=["mine"])
    assert Selection(only="mpi", select="cpu*", skip="*mkl").among(IDS) == ["cpu-openblas", "mpi/mpich"]


def test_a_path_is_a_folder_and_never_a_channels_name():
    assert MatrixOptions(channels=[Path("output"), "mine"]).channels == (str(Path.cwd() / "output"), "mine")


@pytest.mark.parametrize(
    ("given", "fix"),
    [
        ({"platform": "linux-x86_64"}, "linux-64"),
        ({"build_platform": "linux"}, "linux-64"),
        ({"builder": "rattler"}, "rattler-build or conda-build"),
    ],
)
def test_an_unknown_name_is_refused(given, fix):
    with pytest.raises(InputError) as raised:
        MatrixOptions(**given)
    assert fix in raised.value.fix


@pytest.mark.parametrize(
    ("given", "fix"),
    [
        ({"only": "cpu-mlk"}, "Did you mean cpu-mkl?"),
        ({"only": "cuda12.8"}, "--select 'cuda12.8-*'"),
        ({"only": "mkl"}, "--select '*-mkl'"),
        ({"only": "cuda*"}, "--select 'cuda*'"),
        ({"only": "cpu-mkl,mpi"}, "Repeat --only"),
        ({"select": "cuda"}, "must match the whole id"),
    ],
)
def test_a_selection_that_takes_nothing_gets_advice(given, fix):
    with pytest.raises(NothingSelectedError) as raised:
        Selection(**given).among(IDS)
    assert fix in raised.value.fix

import pytest

from forgeline.feedstock.variant_ids import naming_keys, variant_ids


def ids(columns, zipped=(), recipe=""):
    configs = [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]
    configs = [{key: value for key, value in config.items() if value is not None} for config in configs]
    return variant_ids(recipe, configs, naming_keys(configs, [zipped]))


@pytest.mark.parametrize(
    ("columns", "expected"),
    [
        ({"zlib": ["1"]}, ["default"]),
        ({"cuda_compiler_version": ["None", "12.10"], "zlib": ["1", "1"]}, ["cpu", "cuda12.10"]),
        (
            {"arch": ["a", "b"], "blas_impl": ["mkl", "openblas"], "cuda_compiler_version": ["None", "12.8"]},
            ["cpu-mkl-a", "cuda12.8-openblas-b"],
        ),
        ({"python": ["3.12.* *_cpython", "3.13.* *_cp313"]}, ["python3.12", "python3.13"]),
        ({"python": ["3.14.* *_cp314", "3.14.* *_cp314t"]}, ["python3.14_cp314", "python3.14_cp314t"]),
        ({"debug": ["true", "false"]}, ["debug", "no_debug"]),
        ({"mpi": ["a", "b"], "docker_image": ["x", "y"]}, ["a", "b"]),
        ({"cuda_compiler_version": [None, "12.8"]}, ["cpu", "cuda12.8"]),
        ({"flag": ["../a", "..\\a"]}, ["a", "a-2"]),
    ],
)
def test_ids(columns, expected):
    assert ids(columns) == expected


def test_one_key_speaks_for_a_zip_group():
    columns = {"a": ["x", "x", "y"], "b": ["p", "q", "r"], "cuda_compiler_version": ["None", "11.8", "12.8"]}
    assert ids(columns, zipped=tuple(columns)) == ["cpu", "cuda11.8", "cuda12.8"]
    del columns["cuda_compiler_version"]
    assert ids(columns, zipped=tuple(columns)) == ["p", "q", "r"]


def test_a_recipe_in_a_subfolder():
    assert ids({"mpi": ["mpich", "openmpi"]}, recipe="mpi") == ["mpi/mpich", "mpi/openmpi"]
    assert ids({"mpi": ["mpich"]}, recipe="mpi") == ["mpi"]

"""The rules that look at what a solver brings in: the driver, BLAS and MPI."""

import pytest

from forgeline import MatrixOptions, check_feedstock, lock_environments
from forgeline.conda import indexer
from support.channels import add_package
from support.recipes import feedstock, pins, recipe

pytestmark = pytest.mark.real


@pytest.fixture(scope="module")
def options(tmp_path_factory):
    folder = tmp_path_factory.mktemp("solving") / "small"
    for name in ("mkl", "libopenblas", "mpich", "openmpi", "cuda-cudart"):
        add_package(folder, name)
    add_package(folder, "libblas", build="1_openblas", build_number=1, depends=["libopenblas"])
    add_package(folder, "libblas", build="0_mkl", depends=["mkl"])
    add_package(folder, "numpy", depends=["libblas"])
    add_package(folder, "hdf5", build="mpi_mpich_1", build_number=1, depends=["mpich"])
    add_package(folder, "hdf5", build="nompi_0")
    add_package(folder, "gpu-only", depends=["__cuda"])
    add_package(folder, "torch", build="cuda_1", build_number=1, depends=["__cuda"])
    add_package(folder, "torch", build="cpu_0")
    add_package(folder, "careless", build="cuda_0")
    indexer.index(folder)
    return MatrixOptions(channels=folder, platform="linux-64")


def warned(result):
    return [(f.rule, f.variants) for f in result.findings if f.severity != "note"]


@pytest.mark.parametrize(
    ("spec", "is_missing"),
    [("gpu-only", False), ("torch * cuda*", False), ("torch", True), ("careless * cuda*", True)],
)
def test_the_driver_may_come_through_a_dependency(write, options, spec, is_missing):
    text = recipe(f"""
        build:
          number: ${{{{ 0 if cuda_compiler_version == "None" else 1 }}}}
        requirements:
          run:
            - if: cuda_compiler_version != "None"
              then: [cuda-cudart, "{spec}"]
    """)
    checked = check_feedstock(
        write(feedstock(text, pins(cuda_compiler_version=["None", "12.8"]))), options=options
    )
    assert warned(checked) == [("missing-cuda-virtual", ("cuda12.8",))] * is_missing


@pytest.mark.parametrize("run", [check_feedstock, lock_environments])
@pytest.mark.parametrize(
    ("key", "values", "host", "found"),
    [
        ("blas_impl", ["mkl", "openblas"], ["libblas"], [("wrong-blas", ("mkl",))]),
        ("blas_impl", ["mkl", "openblas"], ["libblas", "mkl"], [("wrong-blas", ("mkl",))]),
        ("blas_impl", ["mkl", "openblas"], ["libblas * *${{ blas_impl }}"], []),
        ("blas_impl", ["mkl", "generic"], ["mkl", "numpy"], []),
        ("mpi", ["nompi", "mpich"], ["hdf5"], [("wrong-mpi", ("nompi",))]),
        ("mpi", ["mpich", "openmpi"], ["hdf5"], [("wrong-mpi", ("openmpi",))]),
        ("mpi", ["nompi", "mpich"], ["hdf5 * *${{ mpi }}_*"], []),
    ],
)
def test_a_variant_gets_what_its_name_says(write, options, run, key, values, host, found):
    text = recipe(
        f"build:\n  number: ${{{{ 1 if {key} == '{values[0]}' else 0 }}}}",
        "requirements:\n  host:\n" + "".join(f"    - {spec}\n" for spec in host),
    )
    assert warned(run(write(feedstock(text, pins(**{key: values}))), options=options)) == found


def test_one_cause_is_one_finding_for_all_outputs(write, options):
    outputs = "".join(
        f"  - package: {{name: {name}}}\n    requirements: {{host: [absent]}}\n" for name in "abc"
    )
    files = feedstock(f'recipe: {{name: demo, version: "1"}}\noutputs:\n{outputs}')
    [finding] = check_feedstock(write(files), options=options).findings
    assert "The same stops b and c." in finding.message

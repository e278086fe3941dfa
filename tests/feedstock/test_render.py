"""recipe.yaml through the real rattler-build."""

import json
import subprocess

import pytest

from forgeline.errors import InputError, NothingSelectedError
from forgeline.feedstock import MatrixOptions, Selection, load_matrix
from support.recipes import COMPILERS, cuda_pins, feedstock, line_of, pins, recipe

pytestmark = pytest.mark.real

SPLIT = """\
recipe: {name: demo, version: "1.2.3"}
outputs:
  - package: {name: libdemo}
    requirements:
      host: ["libblas * *${{ blas_impl }}"]
      run_exports: ["${{ pin_subpackage('libdemo', upper_bound='x.x') }}"]
  - package: {name: pydemo}
    build:
      skip: blas_impl == "mkl" and python == "3.12"
    requirements:
      host: [python, "${{ pin_subpackage('libdemo', exact=True) }}"]
"""


@pytest.fixture
def load(write):
    return lambda files, **options: load_matrix(
        write(files), options=MatrixOptions(**{"platform": "linux-64"} | options)
    )


def ids(variants):
    return [variant.id for variant in variants]


@pytest.mark.parametrize("name", ["conda_build_config.yaml", "variants.yaml"])
def test_file_names_equal_plain_rattler_builds(load, rattler_build, tmp_path, name):
    text = recipe(
        "build:\n  script: make ${{ level }} ${{ debug }} ${{ jobs }}", COMPILERS + "  host: [lz4-c]"
    )
    rows = (
        cuda_pins(["None", "'12.8'"], level=["1", "3"], debug="true", **{"lz4-c": "'1.10'"}) + "jobs: [4]\n"
    )
    matrix = load(feedstock(text) | {f"recipe/{name}": rows})
    plain = subprocess.run(
        [rattler_build, "build", "--render-only", "--target-platform", "linux-64", "--recipe", "recipe"],
        cwd=tmp_path,
        capture_output=True,
        check=True,
    )
    expected = sorted(entry["recipe"]["build"]["string"] for entry in json.loads(plain.stdout))
    assert sorted(output.build for variant in matrix.variants for output in variant.outputs) == expected
    assert ids(matrix.variants) == ["cpu-level1", "cpu-level3", "cuda12.8-level1", "cuda12.8-level3"]


def test_outputs_are_grouped_into_the_runs_that_make_them(load):
    matrix = load(feedstock(SPLIT, pins(blas_impl=["mkl", "open"], python=["3.12", "3.13"])))
    assert ids(matrix.variants) == ["mkl-python3.13", "open-python3.12", "open-python3.13"]
    for variant in matrix.variants:
        library, binding = variant.outputs
        assert binding.requirements.host == (
            f"python {variant.config['python']}.*",
            f"libdemo ==1.2.3 {library.build}",
        )
        assert library.requirements.run_exports == {"weak": ("libdemo >=1.2.3,<1.3.0a0",)}
        assert variant.pins.texts("python") == [variant.config["python"]]


CI_SUPPORT = feedstock(SPLIT, pins(blas_impl="other", python="3.9")) | {
    ".ci_support/linux_64_a.yaml": pins(blas_impl="mkl", python="3.13", channel_sources="mine,conda-forge"),
    ".ci_support/linux_64_b.yaml": pins(
        blas_impl="open", python=["3.12", "3.13"], target_platform="linux-64"
    ),
    ".ci_support/osx_arm64_.yaml": pins(blas_impl="accelerate", python="3.13"),
    ".ci_support/migrations/linux_64_c.yaml": pins(blas_impl="no"),
    "recipe/extra/recipe.yaml": recipe("requirements:\n  host: [python]", name="extra"),
    "conda-forge.yml": "build_platform:\n  osx_arm64: osx_64\n",
}


def test_each_ci_support_file_is_one_variant_of_the_top_recipe(load):
    first, second, extra = load(CI_SUPPORT, channels=("given",)).variants
    assert (first.channels, first.config["blas_impl"]) == (("given", "mine", "conda-forge"), "mkl")
    assert (second.config["python"], len(second.outputs)) == ("3.12, 3.13", 3)
    assert (extra.id, extra.config) == ("extra", {"python": "3.9"})


def test_another_platform(load):
    top, _ = load(CI_SUPPORT, platform="osx-arm64").variants
    assert (top.config["blas_impl"], top.build_platform, top.outputs[0].subdir) == (
        "accelerate",
        "osx-64",
        "osx-arm64",
    )
    with pytest.raises(InputError, match="not a conda platform"):
        load({}, platform="linux")


def test_pinning_lies_below_the_feedstocks_files_and_those_below_given_ones(load, write, monkeypatch):
    everyone = cuda_pins(
        ["None", '12.9  # [os.environ.get("CF_CUDA_ENABLED") == "True"]'], a="1", b="1", c="1"
    )
    root = write(
        {"global.yaml": everyone, "given.yaml": pins(c="3"), ".ci_support/linux_64_.yaml": pins(a="9")}
    )
    monkeypatch.setenv("FORGELINE_CONDA_FORGE_PINNING", str(root / "global.yaml"))
    files = feedstock(recipe(COMPILERS + "  host: [a, b, c]"), pins(b="2", c="2"))
    matrix = load(files, pinning=True, variant_files=(root / "given.yaml",))
    assert ids(matrix.variants) == ["cpu", "cuda12.9"]
    assert matrix.variants[0].outputs[0].requirements.host == ("a 1.*", "b 2.*", "c 3.*")


def test_conda_forges_own_pins(load):
    cpu, *with_cuda = load(feedstock(recipe(COMPILERS)), pinning=True).variants
    assert cpu.id == "cpu"
    assert with_cuda
    assert all(variant.id == f"cuda{variant.cuda}" for variant in with_cuda)


def test_a_package_needs_a_name(load):
    with pytest.raises(InputError, match="no name"):
        load(feedstock(recipe(name="")))


def test_selection(load):
    text = recipe("requirements:\n  host: ['${{ mpi }}']", name="add-on")
    matrix = load(
        feedstock(recipe(COMPILERS), cuda_pins(["None", "12.8"], mpi=["a", "b"]))
        | {"recipe/mpi/recipe.yaml": text}
    )
    assert ids(Selection(only=("mpi", "cpu")).apply(matrix)) == ["cpu", "mpi/a", "mpi/b"]
    assert ids(Selection(select=("c*",), skip=("cuda*",)).apply(matrix)) == ["cpu"]
    assert ids(Selection(skip=("mpi",)).apply(matrix)) == ["cpu", "cuda12.8"]
    with pytest.raises(NothingSelectedError) as raised:
        Selection(only=("cuda12.9",)).apply(matrix)
    assert raised.value.fix.startswith("Did you mean cuda12.8?")
    with pytest.raises(NothingSelectedError):
        Selection(skip=("*",)).apply(matrix)


@pytest.mark.parametrize(
    ("section", "line", "cause"),
    [
        ("build:\n  strng: x", "strng: x", "unknown field 'strng'"),
        ("build:\n  number: 1\n  skip: [\nabout: x: y", "about: x: y", "not valid YAML"),
        ("build:\n  number: ${{ nope }}", "number: ${{ nope }}", "undefined"),
    ],
)
def test_a_mistake_gets_its_line(load, section, line, cause):
    with pytest.raises(InputError, match=cause) as raised:
        load(feedstock(recipe(section)))
    assert line_of(raised.value) == line
    assert raised.value.fix


@pytest.mark.parametrize(
    ("section", "advice"),
    [
        ("requirements:\n  host:\n    - zlib {{ zlib }}", "with the dollar sign"),
        ("build:\n  number: ${{ nope }}", "define it under `context:`"),
        ("build:\n  string: ${{ blas_impl }}", "conda_build_config.yaml:1 has blas_imp."),
    ],
)
def test_a_mistake_gets_advice(load, section, advice):
    with pytest.raises(InputError) as raised:
        load(feedstock(recipe(section), pins(blas_imp="mkl")))
    assert advice in raised.value.fix


def test_an_output_goes_with_the_build_of_the_sibling_that_it_pins_exactly(load):
    text = """
recipe: {name: split, version: "1"}
outputs:
  - package: {name: my-lib}
    build: {string: "${{ flavor }}"}
  - package: {name: dev}
    requirements: {run: ["${{ pin_subpackage('my-lib', exact=True) }}"]}
  - package: {name: all}
    requirements: {run: ["${{ pin_subpackage('dev', exact=True) }}"]}
"""
    variants = load({"recipe.yaml": text, "variants.yaml": "flavor: [a, b]\nmy_lib: '9'"}).variants
    assert ids(variants) == ["a", "b"]
    for variant in variants:
        _, dev, everything = variant.outputs
        assert dev.requirements.run == (f"my-lib ==1 {variant.id}",)
        assert everything.requirements.run == (f"dev ==1 {dev.build}",)

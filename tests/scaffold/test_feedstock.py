import subprocess

import pytest

from forgeline.errors import InputError
from forgeline.feedstock import MatrixOptions, load_matrix
from forgeline.scaffold.feedstock import feedstock_files
from forgeline.scaffold.libraries import known_libraries
from forgeline.scaffold.output_files import write_files
from forgeline.scaffold.project import FeedstockSpec, VariantPart

FORMATS = ["recipe.yaml", "meta.yaml"]
AWKWARD = "a: ${{ 1 + 1 }} {{ x }} {% if %} {# $(touch x) `y` \"q\" 'r' \\ é  # [win]"


def uses(*names):
    return tuple(known_libraries()[name] for name in names)


def render(tmp_path, project, recipe_format="recipe.yaml"):
    write_files(tmp_path, feedstock_files(project, recipe_format))
    return {variant.id: variant for variant in load_matrix(tmp_path).variants}


@pytest.mark.real
@pytest.mark.parametrize("recipe_format", FORMATS)
def test_the_builders_render_the_ranked_matrix_and_keep_values_literal(tmp_path, recipe_format):
    parts = (VariantPart(libraries=uses("blas", "cublas", "zlib")),)
    project = FeedstockSpec(
        name="demo", version="1.10", summary=AWKWARD, cuda=("13.0", "None", "12.4"), parts=parts
    )
    variants = render(tmp_path, project, recipe_format)
    assert {id_: variant.outputs[0].build_number for id_, variant in variants.items()} == {
        "cpu-openblas": 0,
        "cpu-mkl": 10,
        "cuda12.4-openblas": 100,
        "cuda12.4-mkl": 110,
        "cuda13.0-openblas": 200,
        "cuda13.0-mkl": 210,
        "cpuonly": 0,
    }
    [cpu], [gpu] = variants["cpu-openblas"].outputs, variants["cuda12.4-mkl"].outputs
    assert (gpu.version, gpu.build.startswith("cuda124_mkl_h")) == ("1.10", True)
    assert gpu.config["cxx_compiler_version"] == "13"
    assert gpu.recipe["about"]["summary"] == AWKWARD
    assert {spec.split()[0] for spec in gpu.requirements.host} == {
        "cuda-version",
        "libcublas-dev",
        "mkl-devel",
        "zlib",
    }
    assert {spec.split()[0] for spec in cpu.requirements.host} == {"openblas", "libopenblas", "zlib"}
    assert (gpu.requirements.run, cpu.requirements.run) == (("__cuda",), ())
    assert "cpuonly <0a0" in gpu.requirements.constraints
    assert cpu.requirements.constraints == ("libblas * *openblas",)


@pytest.mark.real
def test_a_gpu_only_project_has_no_cpu_switch_and_every_variant_its_own_number(tmp_path):
    project = FeedstockSpec(
        name="demo", cuda=("12.8", "13.0"), parts=(VariantPart(libraries=uses("mpi", "blas")),)
    )
    outputs = [variant.outputs[0] for variant in render(tmp_path, project).values()]
    assert len({output.build_number for output in outputs}) == len(outputs) == 8
    assert not any(output.requirements.run for output in outputs)


@pytest.mark.parametrize(("cuda", "switch"), [("None", "OFF"), ("12.8", "ON")])
def test_the_build_script_hands_cmake_each_value_as_it_is(tmp_path, cuda, switch):
    parts = (
        VariantPart(definitions={"TEXT": AWKWARD}),
        VariantPart(when="cuda", definitions={"GPU": "ON"}),
        VariantPart(when="cpu", definitions={"GPU": "OFF"}),
    )
    project = FeedstockSpec(name="demo", cuda=("None", "12.8"), architectures={"12.8": "75;90"}, parts=parts)
    script = (
        'cmake() { printf "%s\\n" "$@" "${CUDAARCHS:-}"; }\n' + feedstock_files(project)["recipe/build.sh"]
    )
    variables = {"CMAKE_ARGS": "-DA=1 -DB=2", "PREFIX": "/p", "CPU_COUNT": "1", "cuda_compiler_version": cuda}
    done = subprocess.run(["bash", "-c", script], env=variables, cwd=tmp_path, capture_output=True, text=True)
    words = done.stdout.splitlines()
    assert {"-DA=1", "-DB=2", f"-DTEXT={AWKWARD}", f"-DGPU={switch}"} <= set(words)
    assert ("75;90" in words) == (switch == "ON")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("fields", [{"name": "My Lib"}, {"name": "a", "version": '1"\nx: y'}])
def test_names_that_conda_would_refuse_are_refused(fields):
    with pytest.raises(InputError, match="is not a conda"):
        FeedstockSpec(**fields)


@pytest.mark.parametrize("in_the_way", ["b/two", "b", "b/two/deeper"])
def test_one_file_in_the_way_stops_all_writing(write, in_the_way):
    root = write({in_the_way: "mine"})
    with pytest.raises(InputError, match="nothing was written"):
        write_files(root, {"one": "1", "b/two": "2"})
    assert [(path, path.read_text()) for path in root.rglob("*") if path.is_file()] == [
        (root / in_the_way, "mine")
    ]


@pytest.mark.real
@pytest.mark.parametrize("recipe_format", FORMATS)
def test_python_is_crossed_with_the_other_axes_except_where_skipped(tmp_path, recipe_format):
    parts = (VariantPart(libraries=uses("python")), VariantPart(when="py3.10", run=("tomli",)))
    project = FeedstockSpec(
        name="demo",
        cuda=("None", "12.8"),
        python=("3.10", "3.13"),
        parts=parts,
        skipped=(("cuda12.8", "py3.10"),),
    )
    variants = render(tmp_path, project, recipe_format)
    outputs = {id_: variant.outputs[0] for id_, variant in variants.items() if id_ != "cpuonly"}
    assert {id_: (one.build.partition("_h")[0], one.requirements.run) for id_, one in outputs.items()} == {
        "cpu-python3.10": ("cpu_py310", ("tomli",)),
        "cpu-python3.13": ("cpu_py313", ()),
        "cuda12.8-python3.13": ("cuda128_py313", ("__cuda",)),
    }


@pytest.mark.real
def test_another_processor_gets_no_mkl(tmp_path):
    project = FeedstockSpec(
        name="demo", platforms=("linux-64", "linux-aarch64"), parts=(VariantPart(libraries=uses("blas")),)
    )
    assert sorted(render(tmp_path, project)) == ["mkl", "openblas"]
    [variant] = load_matrix(tmp_path, options=MatrixOptions(platform="linux-aarch64")).variants
    assert (variant.config["blas_impl"], variant.build_platform) == ("openblas", "linux-64")

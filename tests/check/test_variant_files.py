import pytest

from support.recipes import COMPILERS, cuda_pins, feedstock, line_of, pins, recipe

pytestmark = pytest.mark.real

USES_ZLIB = recipe("requirements:\n  host:\n    - zlib")


def test_overriding_one_member_of_a_zip_group(forgeline, write):
    rows = cuda_pins(
        ["None", "12.8"], gcc=["14", "13"], zip_keys=[("cuda_compiler_version", "cxx_compiler_version")]
    )
    root = write(
        feedstock(recipe(COMPILERS), rows) | {"more.yaml": pins(cuda_compiler_version=["1", "2", "3"])}
    )
    outcome = forgeline("check", root, "--no-solve", "-m", root / "more.yaml", "--format=json")
    [finding] = outcome.json["findings"]
    assert (outcome.status, finding["rule"], finding["line"]) == (1, "zip-length", 1)
    assert f"cuda_compiler_version has 3 ({root}/more.yaml:1)" in finding["message"]
    assert f"cxx_compiler_version has 2 ({root}/recipe/conda_build_config.yaml:4)" in finding["message"]
    write({"more.yaml": pins(cuda_compiler_version=["None", "12.6"])})
    assert forgeline("check", root, "--no-solve", "-m", root / "more.yaml").status == 0


@pytest.mark.parametrize(
    ("text", "severities"),
    [
        ("zlib:\n  - 1.2\nzlib:\n  - 1.3\n", ["error"]),
        ("zlib:\n  - 1.3\nzlib:\n  - 1.3\n", ["warning"]),
        ("lz4-c:\n  - 1.9\nlz4_c:\n  - 1.10\n", ["warning"]),
        ("zip_keys:\n  - a\nzip_keys:\n  - b\n", ["warning"]),
        ("zlib:  # [osx]\n  - 1.2  # [osx]\nzlib:  # [linux]\n  - 1.3  # [linux]\n", []),
    ],
)
def test_duplicate_key(lint, text, severities):
    findings = lint("duplicate-key", feedstock(USES_ZLIB, text))
    assert [(finding.severity, finding.line) for finding in findings] == [(s, 3) for s in severities]


@pytest.mark.parametrize(
    ("key", "meant"),
    [
        ("libprotobuff", "libprotobuf"),
        ("protobuf", "libprotobuf"),
        ("cxx_compiler_verison", "cxx_compiler_version"),
    ],
)
def test_a_misspelt_pin_is_unused(lint, key, meant):
    text = recipe(
        "requirements:\n  build:\n    - ${{ compiler('cxx') }}\n  host:\n    - libprotobuf  # protobuf"
    )
    [finding] = lint(
        "unused-key", feedstock(text + "about:\n  summary: needs protobuf\n", pins(**{key: "6"}))
    )
    assert line_of(finding) == f"{key}:"
    assert f"Did you mean {meant}?" in finding.fix


def test_keys_that_are_used_somewhere_are_not_unused(lint):
    text = recipe(COMPILERS + "  host:\n    - ${{ mpi }}\n    - lz4-c\n    - if: win\n      then: dirent")
    rows = cuda_pins(
        "None", fortran_compiler_version="14", mpi="mpich", mpich="4", lz4_c="1", dirent="1", zlib="1"
    )
    files = feedstock(text, rows + pins(channel_targets="a b")) | {"recipe/extra/recipe.yaml": USES_ZLIB}
    assert not lint("unused-key", files)


def test_a_mere_word_of_the_recipe_is_not_suggested(lint):
    [finding] = lint("unused-key", feedstock(recipe("build:\n  script: mkdir lib"), pins(zlib="1")))
    assert finding.fix.startswith("Remove the key")


def test_a_subfolder_with_a_variant_file_of_its_own(lint):
    files = feedstock(USES_ZLIB, pins(zlib="1")) | {"recipe/extra/recipe.yaml": recipe(name="extra")}
    assert not lint("unused-key", files | {"recipe/extra/conda_build_config.yaml": pins(zlib="1")})
    [finding] = lint("unused-key", files | {"recipe/extra/conda_build_config.yaml": pins(zlib="2")})
    assert finding.message == "no recipe that reads this file uses zlib"


def test_a_misspelt_member_of_a_zip_group(lint):
    group = ("cuda_compiler_version", "c_compiler_version", "c_stdlib_verison", "set_elsewhere")
    [finding] = lint("unused-key", feedstock(recipe(COMPILERS), cuda_pins("None", zip_keys=[group])))
    assert line_of(finding) == "- c_stdlib_verison"
    assert "Did you mean c_stdlib_version?" in finding.fix


def test_the_keys_of_a_given_file_may_be_unused(lint, tmp_path):
    files = feedstock(USES_ZLIB) | {"site.yaml": pins(zlib="1", boost="1")}
    assert not lint("unused-key", files, variant_files=(tmp_path / "site.yaml",))


@pytest.mark.parametrize(
    ("script", "build", "severities"),
    [
        ('cmake -DBLAS="$blas_impl"', "", ["error"]),
        ('if [[ "${blas_impl}" == mkl ]]; then make; fi', "", ["error"]),
        ('cmake -DBLAS="${blas_impl:-mkl}"', "", ["warning"]),
        ('cmake -DBLAS="$blas_impl"', "build:\n  variant:\n    use_keys: [blas_impl]", []),
        ("make $blas_impl", "build:\n  script:\n    file: build.sh\n    env:\n      blas_impl: mkl", []),
        ("blas_impl=mkl; make $blas_impl", "", []),
        ("echo '$blas_impl' $blas_impl_name  # $blas_impl", "", []),
        ('if [[ $target_platform == osx-* ]]; then make "$blas_impl"; fi', "", []),
    ],
)
def test_a_key_read_only_in_the_script(lint, script, build, severities):
    files = feedstock(recipe(build), pins(blas_impl=["mkl", "openblas"]), build_sh=f"set -e\n{script}")
    findings = lint("key-not-exported", files)
    assert [(finding.severity, finding.line) for finding in findings] == [(s, 2) for s in severities]


@pytest.mark.parametrize(
    ("text", "count"),
    [
        ("zlib: [1.2, 1.3]\n", 1),
        ("zip_keys:\n  - [zlib, other]\n", 1),
        ("zlib: [1.2, 1.3]  # [linux]\n", 0),
        ("zlib:\n  - 1.3  # [linux]\n# zlib: [1.2]\n", 0),
    ],
)
def test_flow_list_selector(lint, text, count):
    findings = lint("flow-list-selector", feedstock(USES_ZLIB, text))
    assert [line_of(finding)[-1] for finding in findings] == ["]"] * count


def test_variants_yaml_may_have_flow_lists(lint):
    assert not lint("flow-list-selector", feedstock(USES_ZLIB, variants_yaml="zlib: [1.2, 1.3]"))


@pytest.mark.parametrize(
    "name", ["conda_build_config.yaml", "recipe/conda_build_config.yml", "recipe/variant.yaml"]
)
def test_a_variant_file_that_conda_smithy_will_not_see(lint, tmp_path, name):
    [finding] = lint("ignored-variant-file", feedstock(USES_ZLIB) | {name: pins(zlib="1")})
    assert finding.file == str(tmp_path / name)


def test_a_link_from_the_recipes_folder_is_seen(lint, write):
    root = write(feedstock(USES_ZLIB) | {"conda_build_config.yaml": pins(zlib="1")})
    (root / "recipe/conda_build_config.yaml").symlink_to("../conda_build_config.yaml")
    assert not lint("ignored-variant-file", {})

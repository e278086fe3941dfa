import pytest

from support.recipes import COMPILERS, cuda_pins, feedstock, line_of, recipe

pytestmark = pytest.mark.real

ROWS = [("cuda_compiler_version", "cxx_compiler_version", "c_stdlib_version")]


def test_gcc_9_is_too_new_for_cuda_10_2_and_only_there(lint):
    rows = cuda_pins(
        ["None", "10.2", "11.0", "12.8"], gcc=["9", "9", "9", "14"], glibc=["2.17"] * 4, zip_keys=ROWS
    )
    [finding] = lint("host-compiler-too-new", feedstock(recipe(COMPILERS), rows))
    assert (finding.severity, finding.variants) == ("error", ("cuda10.2",))
    assert "GCC 8 at most" in finding.message
    assert finding.file.endswith("conda_build_config.yaml")
    assert finding.line == 8


@pytest.mark.parametrize(("version", "count"), [("19", 0), ("20", 1)])
def test_clang_has_a_limit_of_its_own(lint, version, count):
    files = feedstock(recipe(COMPILERS), cuda_pins("12.8", gcc=version, cxx_compiler="clangxx"))
    assert len(lint("host-compiler-too-new", files)) == count


def test_compilers_named_outright_are_judged_too(lint):
    text = recipe("requirements:\n  build:\n    - cuda-nvcc 12.4.*\n    - gxx_linux-64 >=14")
    [finding] = lint("host-compiler-too-new", feedstock(text))
    assert line_of(finding) == "- gxx_linux-64 >=14"


@pytest.mark.parametrize(
    ("text", "cuda", "script"),
    [
        (
            COMPILERS.replace("${{ compiler('cuda') }}", "cudatoolkit ${{ cuda_compiler_version }}.*"),
            "10.0",
            "",
        ),
        (COMPILERS, "12.0", "nvcc -allow-unsupported-compiler a.cu"),
        (COMPILERS, "12", ""),
        (COMPILERS, "14.0", ""),
    ],
    ids=["no nvcc", "allowed by flag", "a bare major is its newest release", "unknown toolkit"],
)
def test_gcc_14_passes(lint, text, cuda, script):
    assert not lint("host-compiler-too-new", feedstock(recipe(text), cuda_pins(cuda), build_sh=script))


def test_a_future_toolkit_is_a_note(lint):
    [finding] = lint("unknown-toolkit", feedstock(recipe(COMPILERS), cuda_pins(["13.0", "14.2"])))
    assert (finding.severity, finding.variants, line_of(finding)) == ("note", ("cuda14.2",), "- 14.2")


def test_cuda_13_needs_a_newer_sysroot_than_12(lint):
    [finding] = lint(
        "glibc-too-old", feedstock(recipe(COMPILERS), cuda_pins(["None", "12.8", "13.0"], glibc="2.17"))
    )
    assert (finding.variants, line_of(finding)) == (("cuda13.0",), "- 2.17")
    assert not lint("glibc-too-old", feedstock(recipe(COMPILERS), cuda_pins("13.0", glibc="2.28")))


@pytest.mark.parametrize(
    ("section", "spec", "variants"),
    [
        ("host", "cuda-version 12.8.*", [("cuda13.0",)]),
        ("run", "cuda-cudart >=12,<13.0a0", [("cuda13.0",)]),
        ("run", "cudatoolkit 11.8.*", [("cuda12.8",), ("cuda13.0",)]),
        ("run_constraints", "libcublas >=13", [("cuda12.8",)]),
        ("host", "libcufft-dev 11.*", [("cuda13.0",)]),
        ("host", "pytorch * cuda126*", [("cuda13.0",)]),
        ("host", "cuda-version ${{ cuda_compiler_version }}.*", []),
        ("run", "cuda-version >=12,<14", []),
        ("run", "cuda-version 12.*|13.*", []),
        ("host", "libcurand-dev 10.*", []),
        ("host", "cudnn 9.*", []),
        ("run", "__cuda >=12", []),
    ],
)
def test_dependencies_against_the_variants_cuda_major(lint, section, spec, variants):
    text = recipe(f"{COMPILERS}  {section}:\n    - {spec}")
    findings = lint("cuda-major-mismatch", feedstock(text, cuda_pins(["12.8", "13.0"])))
    assert [finding.variants for finding in findings] == variants
    assert all(line_of(finding) == f"- {spec}" for finding in findings)


@pytest.mark.parametrize(
    ("script", "severities"),
    [
        ("$CXX -x cuda --cuda-gpu-arch=sm_80 -c k.cu", []),
        ('cmake -DCMAKE_CUDA_COMPILER="${CXX}" .', []),
        ("export CUDACXX=$BUILD_PREFIX/bin/clang++", []),
        ("python build.py --build_cuda_with_clang", []),
        ("cmake .", ["warning"]),
        ("$CXX -x cuda a.cu; nvcc b.cu", ["warning"]),
        ("nvcc -ccbin $CXX k.cu", ["error"]),
    ],
)
def test_nvccs_limit_on_clang_holds_only_where_nvcc_compiles(lint, script, severities):
    files = feedstock(recipe(COMPILERS), cuda_pins("12.9", gcc="20", cxx_compiler="clangxx"), build_sh=script)
    assert [finding.severity for finding in lint("host-compiler-too-new", files)] == severities

import pytest

from support.recipes import feedstock, line_of, pins, recipe

pytestmark = pytest.mark.real

RULE = "cpu-instructions"


@pytest.mark.parametrize(
    ("script", "flag"),
    [
        ('export CFLAGS="$CFLAGS -O3 -march=native"\nCFLAGS="$CFLAGS -g"\ngcc $CFLAGS a.c', "-march=native"),
        ('cmake . \\\n  -DCMAKE_CXX_FLAGS="-mfma -mavx512f"', "-mavx512f"),
        ('if [ "$(uname -m)" = x86_64 ]; then CXXFLAGS+=" -mavx2"; fi\nmake', "-mavx2"),
        ("mine=-march=haswell\nmake OPT=$mine", "-march=haswell"),
        ("icx -xHost a.c", "-xHost"),
        ("nvcc -Xcompiler=-mcpu=native a.cu", "-mcpu=native"),
        ('export RUSTFLAGS="-C target-cpu=native"', "-C target-cpu=native"),
        ("cmake -DGGML_NATIVE=ON .", "-DGGML_NATIVE=ON"),
        ("cmake -DKokkos_ARCH_NATIVE:BOOL=ON .", "-DKokkos_ARCH_NATIVE:BOOL=ON"),
    ],
)
def test_a_flag_is_reported_once_at_its_line(lint, script, flag):
    [finding] = lint(RULE, feedstock(recipe(), build_sh=f"set -e\n{script}\n"))
    assert (finding.severity, finding.message.partition(" builds")[0]) == ("warning", flag)
    assert flag in line_of(finding)


def test_harmless_uses_are_not_reported(lint):
    script = """
        export CFLAGS="${CFLAGS//-march=native/} -march=nocona -mtune=native -mno-avx -msse3"
        sed -i 's/-march=native//' Makefile  # -mavx2
        unused=-mavx2
        gcc -mavx2 -c a.c -o a_avx2.o
        cmake -DGGML_NATIVE=OFF -DCMAKE_CUDA_ARCHITECTURES=native -DUSE_NATIVE_DIALOGS=ON
        cmake -DBUILD_JNI_NATIVE=ON
        if [[ $target_platform == osx-64 ]]; then gcc -mavx2 a.c; fi
    """
    assert lint(RULE, feedstock(recipe(), build_sh=script)) == []


def test_a_variant_key_is_reported_at_its_value(lint):
    text = recipe("build:\n  script: make OPT=${{ optimise }}")
    [finding] = lint(RULE, feedstock(text, pins(optimise=["-O2", "-march=x86-64-v3"])))
    assert (line_of(finding), len(finding.variants)) == ("- -march=x86-64-v3", 1)


def test_a_scripts_environment_counts(lint):
    [finding] = lint(
        RULE, feedstock(recipe("build:\n  script:\n    content: make\n    env:\n      CFLAGS: -mavx"))
    )
    assert line_of(finding) == "CFLAGS: -mavx"


@pytest.mark.parametrize(
    ("level", "flag", "severities"),
    [
        (3, "-mavx2", []),
        (2, "-mavx2", ["warning"]),
        (1, "-msse4.2", ["note"]),
        (3, "-march=native", ["note"]),
    ],
)
def test_a_declared_level_allows_its_flags(lint, level, flag, severities):
    text = recipe(f"requirements:\n  build:\n    - x86_64-microarch-level {level}.*")
    assert [f.severity for f in lint(RULE, feedstock(text, build_sh=f"gcc {flag} a.c"))] == severities


def test_only_native_counts_on_another_processor(lint):
    files = feedstock(recipe(), build_sh="gcc -mavx2 a.c\ngcc -mcpu=native b.c\n")
    assert [finding.line for finding in lint(RULE, files, platform="linux-aarch64")] == [2]

import pytest

from support.recipes import COMPILERS, cuda_pins, feedstock, line_of, recipe

pytestmark = pytest.mark.real

PINS = cuda_pins(["None", "12.8", "13.0"])
RULE = "unsupported-arch"


@pytest.mark.parametrize(
    "script",
    [
        'export CUDAARCHS="52-real;80"',
        'cmake -S . \\\n  -DCMAKE_CUDA_ARCHITECTURES="52;80" \\\n  -DOTHER=35',
        "cmake -D CMAKE_CUDA_ARCHITECTURES:STRING=52 .",
        'export TORCH_CUDA_ARCH_LIST="5.2 8.0+PTX"',
        "nvcc -gencode arch=compute_52,code=sm_52 a.cu",
        "nvcc -arch=sm_52 a.cu",
        'make NVCC_GENCODE="-gencode=arch=compute_52,code=[sm_52,compute_52]"',
        'mine="52;80"\nif true; then cmake -DCMAKE_CUDA_ARCHITECTURES="${mine}"; fi',
        'args=(\n  -G Ninja  # fast\n  -DCMAKE_CUDA_ARCHITECTURES=52\n)\ncmake "${args[@]}"',
        'for n in 52 80; do\n  flags+=" -gencode arch=compute_$n,code=sm_$n"\ndone\nnvcc $flags a.cu',
        'ARGS="$ARGS -DCMAKE_CUDA_ARCHITECTURES=52"\n[ -f x ] && ARGS="$ARGS -DX=1"\ncmake $ARGS',
        'CUDAARCHS="52" pip install .',
    ],
)
def test_cuda_13_refuses_sm_52_however_it_is_written(lint, script):
    [finding] = lint(RULE, feedstock(recipe(COMPILERS), PINS, build_sh=f"set -e\n{script}\n"))
    assert (finding.severity, finding.variants) == ("error", ("cuda13.0",))
    assert "sm_52" in finding.message
    assert "sm_75" in finding.fix
    assert finding.file.endswith("build.sh")
    assert "52" in line_of(finding).replace(".", "")


@pytest.mark.parametrize(
    "script",
    [
        "if [[ ${cuda_compiler_version} == 12.* ]]; then export CUDAARCHS=52; else export CUDAARCHS=75; fi",
        'case "$cuda_compiler_version" in\n  12.[89]|11.*) CUDAARCHS=52 ;;\n  *) CUDAARCHS=75\nesac',
        'export CUDAARCHS=52\nif [ "${cuda_compiler_version%%.*}" -ge 13 ]; then export CUDAARCHS=75; fi',
        "[[ $cuda_compiler_version =~ ^13 ]] || nvcc -arch=sm_52 a.cu",
        "if [[ $cuda_compiler_version == 13* ]]; then exit 0; fi\nnvcc -arch=sm_52 a.cu",
        'if [ "$(as_number $cuda_compiler_version)" -lt 1300 ]; then nvcc -arch=sm_52 a.cu; fi',
        "if [[ $target_platform == linux-aarch64 ]]; then export CUDAARCHS=72; fi",
        "CUDA_ARCHS_FOR_12=52\nCUDA_ARCHS_FOR_13=75\ncmake -DCMAKE_CUDA_ARCHITECTURES=$CUDA_ARCHS_FOR_13",
        "# nvcc -arch=sm_52\nsed -i 's/-arch=sm_52/-arch=sm_75/' Makefile\necho dropped -arch=sm_52",
        "cat > notes <<EOF\nnvcc -arch=sm_52\nEOF",
        "cmake -DCUDA_ARCH_MACRO=700 -DJOBS=52 -DCMAKE_CUDA_ARCHITECTURES=all",
    ],
)
def test_what_a_variant_does_not_reach_is_no_fault(lint, script):
    assert not lint(RULE, feedstock(recipe(COMPILERS), PINS, build_sh=script))


def test_a_line_that_may_not_run_is_a_warning(lint):
    script = "if [ -f legacy ]; then nvcc -arch=sm_52 a.cu; fi"
    assert [f.severity for f in lint(RULE, feedstock(recipe(COMPILERS), PINS, build_sh=script))] == [
        "warning"
    ]


def test_an_architecture_can_be_too_new(lint):
    [finding] = lint(RULE, feedstock(recipe(COMPILERS), PINS, build_sh='export CUDAARCHS="90;110"'))
    assert finding.variants == ("cuda12.8",)


def test_a_script_that_the_build_script_sources(lint):
    files = feedstock(
        recipe(COMPILERS), PINS, build_sh='source "$RECIPE_DIR/gpu.sh"', gpu_sh="true\nexport CUDAARCHS=70"
    )
    [finding] = lint(RULE, files)
    assert (finding.file.rpartition("/")[2], finding.line) == ("gpu.sh", 2)


@pytest.mark.parametrize(
    "build",
    [
        "  script:\n    - mkdir build\n    - cmake -DCMAKE_CUDA_ARCHITECTURES=70 .",
        '  script:\n    content: cmake .\n    env:\n      CUDAARCHS: "70;80"',
    ],
)
def test_in_the_recipe_itself(lint, build):
    [finding] = lint(RULE, feedstock(recipe(f"build:\n{build}", COMPILERS), PINS))
    assert finding.file.endswith("recipe.yaml")
    assert "70" in line_of(finding)


@pytest.mark.parametrize(("second", "count"), [("70;90", 1), ("75;90", 0)])
def test_in_a_variant_key(lint, second, count):
    zipped = [("cuda_compiler_version", "cuda_archs")]
    rows = cuda_pins(["12.8", "13.0"], cuda_archs=["50;70", second], zip_keys=zipped)
    text = recipe('build:\n  script: cmake "-DCMAKE_CUDA_ARCHITECTURES=${{ cuda_archs }}"', COMPILERS)
    findings = lint(RULE, feedstock(text, rows))
    assert [(f.variants, line_of(f)) for f in findings] == [(("cuda13.0",), "- 70;90")] * count


@pytest.mark.parametrize(
    "script",
    [
        'cmake -DCOMPUTE_CAPABILITY="70;80" .',
        "cmake -DMY_CUDA_ARCHS=70 .",
        "cmake -DKokkos_ARCH_VOLTA70=ON -DKokkos_ARCH_ZEN3=ON .",
        "cmake -D Kokkos_ARCH_VOLTA70:BOOL=TRUE .",
        'make KOKKOS_ARCH="SKX,Volta70"',
        'cmake -DGPU_TARGET="sm_70 sm_80" .',
        "cmake -DGMX_CUDA_TARGET_SM=70 .",
        "cmake -DTARGETS=sm_70,sm_80 .",
        "./configure --with-cuda-arch=70",
        "./configure --cuda-arch 70",
        "make CUDA_COMPUTE_CAP=70",
        "export TF_CUDA_COMPUTE_CAPABILITIES=sm_70,compute_90",
        "export TCNN_CUDA_ARCHITECTURES=70",
    ],
)
def test_a_projects_own_option_is_a_warning_since_the_project_may_filter_it(lint, script):
    [finding] = lint(RULE, feedstock(recipe(COMPILERS), PINS, build_sh=script))
    assert (finding.severity, finding.variants, finding.line) == ("warning", ("cuda13.0",), 1)
    assert "sm_70" in finding.message


@pytest.mark.parametrize(
    "script",
    [
        "cmake -DKokkos_ARCH_VOLTA70=OFF -DKokkos_ARCH_AMPERE80=ON .",
        "cmake -DGPU_TARGETS=gfx906 -DCUDA_MIN_ARCH=50 -DGPU_THREADS=50 .",
        "export CUDAARCHS=52\ncmake -DCMAKE_CUDA_ARCHITECTURES=75 .",
        "CMAKE_CUDA_ARCHITECTURES='52;75'\ncmake -DCMAKE_CUDA_ARCHITECTURES=${CMAKE_CUDA_ARCHITECTURES#*;} .",
        "export GPU_ARCHS='52 75'\nfor a in $GPU_ARCHS; do [ $a -ge 75 ] || continue; nvcc -arch=sm_$a; done",
        "export CUDAARCHS=75\n(export CUDAARCHS=52)\ncmake .",
    ],
)
def test_a_list_that_does_not_reach_nvcc_is_no_fault(lint, script):
    assert not lint(RULE, feedstock(recipe(COMPILERS), PINS, build_sh=script))


def test_one_line_gives_one_finding(lint):
    [finding] = lint(RULE, feedstock(recipe(COMPILERS), PINS, build_sh='export CUDAARCHS="50;60;70;80"'))
    assert finding.message == "CUDA 13.0 no longer compiles for sm_50, sm_60 and sm_70"


@pytest.mark.parametrize(
    ("script", "warned"),
    [
        ('set "CUDAARCHS=52-real;80"', True),
        ('set ARCHS=52;80\ncmake -G Ninja ^\n  -DCMAKE_CUDA_ARCHITECTURES="%archs%" .', True),
        ('if not "%cuda_compiler_version%" == "None" (\n  nvcc -arch=sm_52 a.cu\n)', True),
        ('if "%cuda_compiler_version%"=="12.8" (\n set CUDAARCHS=75\n) else (\n set CUDAARCHS=52\n)', True),
        ('if "%cuda_compiler_version%" == "12.8" set "CUDAARCHS=52"', False),
        (
            'if "%cuda_compiler_version:~0,2%" == "13" (\n  set CUDAARCHS=75\n'
            ') else if "%cuda_compiler_version%" neq "None" (\n  set CUDAARCHS=52\n)',
            False,
        ),
        ("set CUDAARCHS=52\nif exist new.txt set CUDAARCHS=75", False),
        ("rem nvcc -arch=sm_52\n:: set CUDAARCHS=52\necho -arch=sm_52", False),
        ('if "%cuda_compiler_version%" == "13.0" goto new\nset CUDAARCHS=52\n:new', False),
    ],
)
def test_a_batch_script_gives_warnings(lint, script, warned):
    files = feedstock(recipe(COMPILERS), PINS, build_bat=script.replace("\n", "\r\n"))
    found = lint(RULE, files, platform="win-64", build_platform="win-64")
    assert [(f.severity, f.variants, "52" in line_of(f)) for f in found] == [
        ("warning", ("cuda13.0",), True)
    ] * warned

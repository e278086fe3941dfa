import pytest

from support.recipes import COMPILERS, NOARCH_OVER_CUDA, cuda_pins, feedstock, line_of, pins, recipe

pytestmark = pytest.mark.real

CPU_AND_CUDA = cuda_pins(["None", "12.8"])
RANKED = 'build:\n  number: ${{ 0 if cuda_compiler_version == "None" else 200 }}'


def with_run(spec):
    return f'{COMPILERS}  run:\n    - if: cuda_compiler_version != "None"\n      then: {spec}'


def test_cuda_version_alone_lets_a_gpu_build_onto_a_laptop(lint):
    [finding] = lint(
        "missing-cuda-virtual", feedstock(recipe(RANKED, with_run("cuda-version")), CPU_AND_CUDA)
    )
    assert (finding.variants, line_of(finding)) == (("cuda12.8",), "run:")


@pytest.mark.parametrize(
    ("spec", "cuda"),
    [("__cuda", ["None", "12.8"]), ("__cuda >=12", ["None", "12.8"]), ("cuda-version", ["12.8", "13.0"])],
    ids=["asked for", "with a version", "GPU only"],
)
def test_no_cuda_virtual_is_missing(lint, spec, cuda):
    assert not lint("missing-cuda-virtual", feedstock(recipe(RANKED, with_run(spec)), cuda_pins(cuda)))


def test_an_output_may_get_cuda_virtual_from_another(lint):
    text = """\
recipe: {name: demo, version: "1"}
outputs:
  - package: {name: libdemo}
    requirements:
      run:
        - if: cuda_compiler_version != "None"
          then: __cuda
  - package: {name: demo}
    requirements:
      run:
        - ${{ pin_subpackage('libdemo', exact=True) }}
        - if: cuda_compiler_version != "None"
          then: cuda-cudart
"""
    assert not lint("missing-cuda-virtual", feedstock(text, CPU_AND_CUDA))
    [finding] = lint("missing-cuda-virtual", feedstock(text.replace("__cuda", "zlib"), CPU_AND_CUDA))
    assert "of demo" in finding.message


def test_cpu_and_cuda_builds_with_equal_numbers_tie(lint):
    [finding] = lint(
        "variant-tie", feedstock(recipe("build:\n  number: 3", with_run("__cuda")), CPU_AND_CUDA)
    )
    assert (finding.variants, line_of(finding)) == (("cpu", "cuda12.8"), "number: 3")


def test_blas_builds_tie(lint):
    text = recipe("requirements:\n  host:\n    - libblas * *${{ blas_impl }}")
    [finding] = lint("variant-tie", feedstock(text, pins(blas_impl=["mkl", "openblas"])))
    assert "blas_impl mkl and openblas" in finding.message


@pytest.mark.parametrize(
    ("text", "rows"),
    [
        (recipe(RANKED, COMPILERS), CPU_AND_CUDA),
        (
            recipe(RANKED.replace("number:", "variant:\n    down_prioritize_variant:"), COMPILERS),
            CPU_AND_CUDA,
        ),
        (recipe(COMPILERS), cuda_pins(["12.8", "13.0"])),
        (recipe("requirements:\n  host: [python, zlib]"), pins(python=["3.12", "3.13"], zlib=["1.2", "1.3"])),
    ],
    ids=["numbers", "track features", "two CUDA versions", "versions of dependencies"],
)
def test_no_tie(lint, text, rows):
    assert not lint("variant-tie", feedstock(text, rows))


@pytest.mark.parametrize(
    "parts",
    [
        ["build:\n  string: plain_0", "requirements:\n  host:\n    - ${{ mpi }}"],
        ["build:\n  string: plain_0\n  script: echo ${{ mpi }}"],
        ["build:\n  string: plain_0\n  variant:\n    use_keys: [mpi]"],
    ],
    ids=["dependencies", "script", "key alone"],
)
def test_a_build_string_without_the_hash_collides(lint, parts):
    rows = pins(mpi=["mpich", "openmpi"])
    [finding] = lint("filename-collision", feedstock(recipe(*parts), rows))
    assert (finding.severity, set(finding.variants)) == ("error", {"mpich", "openmpi"})
    assert line_of(finding) == "string: plain_0"
    for part in ("h${{ hash }}", "${{ mpi }}"):
        assert not lint("filename-collision", feedstock(recipe(*parts).replace("plain", part), rows))


def test_a_switch_that_several_variants_make_is_no_collision(lint):
    text = """\
recipe: {name: demo, version: "1"}
outputs:
  - package: {name: demo}
    requirements:
      host: ["cuda-version ${{ cuda_compiler_version }}.*"]
  - package: {name: demo-proc}
    build:
      string: ${{ "cpu" if cuda_compiler_version == "None" else "cuda" }}
"""
    assert not lint("filename-collision", feedstock(text, pins(cuda_compiler_version=["12.8", "13.0"])))


def test_a_noarch_layer_that_two_toolkits_make_alike_is_no_collision(lint):
    rows = pins(cuda_compiler_version=["None", "12.9", "13.0"])
    assert not lint(
        "filename-collision", feedstock(NOARCH_OVER_CUDA, rows, file="meta.yaml", install_sh="true")
    )


def test_two_recipes_with_one_file_name_collide(lint):
    [finding] = lint(
        "filename-collision", {"recipe/recipe.yaml": recipe(), "recipe/copy/recipe.yaml": recipe()}
    )
    assert finding.variants == ("default", "copy")


def test_pkg_hash_in_a_v1_string_is_an_undefined_name(forgeline, write):
    outcome = forgeline(
        "check", write(feedstock(recipe("build:\n  string: h${{ PKG_HASH }}_0"))), "--format=json"
    )
    [finding] = outcome.json["findings"]
    assert (outcome.status, finding["line"]) == (2, 5)
    assert "undefined in `string: h${{ PKG_HASH }}_0`" in finding["message"]


def skipping(condition):
    return recipe(f"build:\n  skip:\n    - {condition}", COMPILERS)


def test_a_skip_for_a_version_no_longer_pinned_loses_every_cuda_job(lint):
    text = skipping('cuda_compiler_version not in ["None", "11.8"]')
    [finding] = lint("no-cuda-variant", feedstock(text, cuda_pins(["None", "12.8", "13.0"])))
    assert (finding.severity, finding.line) == ("warning", 6)
    assert "12.8, 13.0" in finding.message
    assert not lint("no-cuda-variant", feedstock(text, cuda_pins(["None", "11.8", "13.0"])))


def test_losing_every_job_so_is_an_error(lint):
    files = feedstock(skipping('cuda_compiler_version != "11.8"'), CPU_AND_CUDA)
    assert [finding.severity for finding in lint("no-cuda-variant", files)] == ["error"]


def test_pins_that_offer_no_cuda(lint, tmp_path):
    assert len(lint("no-cuda-variant", feedstock(recipe(COMPILERS), cuda_pins("None")))) == 1
    assert not lint("no-cuda-variant", {}, platform="osx-arm64")
    assert not lint(
        "no-cuda-variant", {"cpu.yaml": cuda_pins("None")}, variant_files=(tmp_path / "cpu.yaml",)
    )


def test_a_platform_that_is_skipped_is_nothing_selected(forgeline, write):
    assert (
        forgeline("check", write(feedstock(skipping("linux"), CPU_AND_CUDA)), "--platform=linux-64").status
        == 3
    )


@pytest.mark.parametrize(
    "build",
    [
        'number: ${{ 100 if cuda_compiler_version == "None" else 0 }}',
        'variant:\n    down_prioritize_variant: ${{ 0 if cuda_compiler_version == "None" else 1 }}',
    ],
)
def test_a_gpu_build_that_the_cpu_build_outranks_needs_no_cuda_virtual(lint, build):
    files = feedstock(recipe(f"build:\n  {build}", with_run("cuda-version")), CPU_AND_CUDA)
    assert not lint("missing-cuda-virtual", files)


def test_without_solving_another_packages_cuda_build_is_taken_to_need_the_driver(lint):
    assert not lint(
        "missing-cuda-virtual", feedstock(recipe(RANKED, with_run("pytorch * cuda*")), CPU_AND_CUDA)
    )


@pytest.mark.parametrize(
    ("number", "mpis", "tied"),
    [
        ('100 if mpi == "nompi" else 0', ["nompi", "mpich", "openmpi"], None),
        ("0", ["mpich", "openmpi"], None),
        ("0", ["nompi", "mpich"], "mpi mpich and nompi"),
        ('100 if mpi == "plain" else 0', ["plain", "fancy", "odd"], None),
        ('0 if mpi == "plain" else 100', ["plain", "fancy", "odd"], "mpi fancy and odd"),
    ],
)
def test_a_tie_counts_only_among_builds_that_a_solver_would_pick(lint, number, mpis, tied):
    text = recipe(f"build:\n  number: ${{{{ {number} }}}}\n  script: make ${{{{ mpi }}}}")
    findings = lint("variant-tie", feedstock(text, pins(mpi=mpis)))
    assert [f.message.partition(" for ")[2] for f in findings] == ([tied] if tied else [])
    assert all("mpi" in f.fix and "CUDA" not in f.fix and "BLAS" not in f.fix for f in findings)


EXACT_PIN = """\
package: {name: libdemo, version: "1"}
requirements:
  host:
    - hdf5
outputs:
  - name: libdemo
  - name: demo
    build:
      string: {{ gui }}_h{{ PKG_HASH }}_0
    requirements:
      run:
        - {{ pin_subpackage('libdemo', exact=True) }}
"""


def test_a_collision_through_an_exact_pin_names_it_and_its_fix_works(lint):
    files = feedstock(EXACT_PIN, pins(hdf5=["1.14", "2"], gui="qt"), file="meta.yaml")
    [finding] = lint("filename-collision", files)
    assert "exact pin_subpackage of libdemo" in finding.message
    assert "hdf5 under build.force_use_keys" in finding.fix
    mended = EXACT_PIN.replace("      string:", "      force_use_keys:\n        - hdf5\n      string:")
    assert not lint("filename-collision", files | {"recipe/meta.yaml": mended})


def test_headers_that_a_library_pins_exactly_do_not_tie(lint):
    text = """\
recipe: {name: demo, version: "1"}
outputs:
  - package: {name: demo-include}
    build: {variant: {use_keys: [width]}}
  - package: {name: demo}
    requirements:
      run: ["${{ pin_subpackage('demo-include', exact=True) }}", "lib${{ width }}"]
"""
    [finding] = lint("variant-tie", feedstock(text, pins(width=["narrow", "wide"])))
    assert finding.message.startswith("demo has ")

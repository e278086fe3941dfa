"""What `diff` shows beyond variants and requirements."""

import random

import pytest

from forgeline import MatrixOptions, build_matrix, diff_matrices, pick_builds
from forgeline.conda import indexer
from forgeline.cuda import MACHINES
from support.channels import add_package
from support.recipes import COMPILERS, NOARCH_OVER_CUDA, cuda_pins, feedstock, pins, recipe

pytestmark = pytest.mark.real

FORMATS = pytest.mark.parametrize("file", ["recipe.yaml", "meta.yaml"])
LINUX = MatrixOptions(platform="linux-64")


@pytest.fixture
def sides(write):
    def call(before, after):
        both = {
            f"{side}/{name}": text
            for side, files in (("a", before), ("b", after))
            for name, text in files.items()
        }
        return write(both) / "a", write({}) / "b"

    return call


@pytest.fixture
def review(sides):
    return lambda before, after: diff_matrices(*sides(before, after), options=LINUX)


def changes(result):
    return [(change.section, change.before, change.after) for change in result.recipe_changes]


def release(file, version="1.0", digit="a", more=""):
    source = f"source:\n  url: https://example.org/demo-{version}.tgz\n  sha256: {digit * 64}\n{more}"
    return feedstock(recipe(source, version=version), file=file)


@FORMATS
@pytest.mark.parametrize(
    ("version", "digit", "rules"),
    [("1.0", "b", ["checksum-changed"]), ("1.1", "b", []), ("1.1", "a", ["checksum-kept"])],
)
def test_checksums(review, file, version, digit, rules):
    result = review(release(file), release(file, version, digit))
    assert [(f.rule, f.line) for f in result.findings] == [(rule, 6) for rule in rules]
    assert (("checksum", f"sha256 {'a' * 64}", f"sha256 {'b' * 64}") in changes(result)) == (digit == "b")


def test_a_new_commit_at_the_same_version_is_a_warning(review):
    old, new = (
        feedstock(recipe(f"source:\n  git: https://example.org/a.git\n  rev: {rev}"))
        for rev in ("abc", "def")
    )
    assert [finding.rule for finding in review(old, new).findings] == ["checksum-changed"]


@FORMATS
def test_patches_by_name_and_by_content(review, file):
    old = release(file, more="  patches:\n    - a.patch") | {"recipe/a.patch": "one\n"}
    new = release(file, more="  patches:\n    - a.patch\n    - b.patch") | {
        "recipe/a.patch": "two\n",
        "recipe/b.patch": "",
    }
    result = review(old, new)
    assert changes(result) == [("patches", None, "b.patch")]
    assert [(f.path, f.status, f.diff) for f in result.files] == [
        ("recipe/a.patch", "changed", "@@ -1 +1 @@\n-one\n+two"),
        ("recipe/b.patch", "added", ""),
    ]


@pytest.mark.parametrize(
    ("file", "template", "change"),
    [
        ("recipe.yaml", "build:\n  script:\n    - cmake .\n    - make {}", ("script", "make a", "make b")),
        ("meta.yaml", "build:\n  script: make {}", ("script", "make a", "make b")),
        (
            "recipe.yaml",
            "tests:\n  - python:\n      imports: [x, {}]",
            ("tests", "python.imports: a", "python.imports: b"),
        ),
        ("meta.yaml", "test:\n  commands:\n    - x\n    - {}", ("tests", "commands: a", "commands: b")),
        ("meta.yaml", "about:\n  license: {}", ("settings", "about.license: a", "about.license: b")),
        ("recipe.yaml", "build:\n  string: {}_h${{{{ hash }}}}_0", ("build string", "a", "b")),
    ],
)
def test_scripts_tests_and_settings(review, file, template, change):
    old, new = (feedstock(recipe(template.format(word)), file=file) for word in "ab")
    assert changes(review(old, new)) == [change]
    assert review(old, old).is_empty


def test_a_pin_that_only_a_script_reads(review):
    old, new = (
        feedstock(recipe("build:\n  script: make ${{ mode }}"), pins(mode=mode)) for mode in ("fast", "safe")
    )
    assert changes(review(old, new)) == [("pin", "fast", "safe")]


def test_beside_a_project_only_the_recipes_own_files_count(review):
    def project(word):
        return {
            "recipe.yaml": recipe(),
            "build.sh": "bash $RECIPE_DIR/ci/x.sh",
            "ci/x.sh": word,
            "main.c": word,
        }

    assert [file.path for file in review(project("a"), project("b")).files] == ["ci/x.sh"]


def test_a_link_out_of_the_feedstock_is_not_read(sides, write):
    old, new = sides(feedstock(recipe()), feedstock(recipe()))
    (new / "recipe/a.patch").symlink_to(write({"private": "password"}) / "private")
    [file] = diff_matrices(old, new).files
    assert "a link to" in file.diff
    assert "password" not in file.diff


def test_gpus(review):
    old, new = (
        feedstock(recipe(COMPILERS), cuda_pins(["None", "12.9"]), build_sh=f'export CUDAARCHS="{archs}"')
        for archs in ("60-real;80-real;90", "80;120-real")
    )
    result = review(old, new)
    [change] = result.gpus
    assert (change.variants, change.lost) == (("cuda12.9",), ("P100 (6.0)", "GTX 10 (6.1)"))
    assert (change.now_jit, change.now_native, change.is_assumed) == (
        ("H100 (9.0)",),
        ("RTX 50 (12.0)",),
        False,
    )


def test_markdown_keeps_a_recipes_text_as_text(forgeline, sides):
    new = feedstock(recipe("about:\n  summary: '<b> | @team #1'"), build_sh="```\n# Heading\n")
    text = forgeline("diff", *sides(feedstock(recipe()), new), "--format=markdown").out
    assert r"\<b\> \| \@<!-- -->team \#<!-- -->1" in text
    assert "````diff\n@@ -0,0 +1,2 @@\n+```\n+# Heading\n````" in text
    assert "Not compared" in text


def generated(rng):
    """CUDA versions, all with different ranks, of which some ask for a driver."""
    cuda = rng.sample(["None", "11.8", "12.9", "13.0"], rng.randint(2, 4))
    keys = {
        "number": rng.sample(range(9), len(cuda)),
        "needs": [rng.choice(["__cuda", "__cuda >=12.4", "zlib"]) for _ in cuda],
    }
    text = recipe("""
        build:
          number: ${{ number }}
          string: ${{ ("cuda" ~ cuda_compiler_version) | replace("cudaNone", "cpu") }}_${{ number }}
        requirements:
          run:
            - if: cuda_compiler_version != "None"
              then: ["${{ needs }}", "cuda-cudart ${{ cuda_compiler_version }}.*"]
    """)
    return feedstock(
        text, pins(cuda_compiler_version=cuda, **keys, zip_keys=[("cuda_compiler_version", *keys)])
    )


@pytest.mark.parametrize("seed", [0, *(pytest.param(seed, marks=pytest.mark.full) for seed in range(1, 12))])
def test_the_machines_that_move_are_those_that_picks_finds_after_building(sides, tmp_path, seed):
    add_package(channel := tmp_path / "base", "zlib")
    for version in ("11.8", "12.9", "13.0"):
        add_package(channel, "cuda-cudart", version, constrains=[f"__cuda >={version[:2]}"])
    indexer.index(channel)
    rng, picked = random.Random(seed), []
    roots = sides(generated(rng), generated(rng))
    for root in roots:
        built = build_matrix(root, options=MatrixOptions(channels=channel), output_dir=root / "output")
        assert {result.status for result in built.results} == {"built"}
        machines = pick_builds("demo", channels=[root / "output", channel]).machines
        picked.append(
            [m.packages.get("demo", "nothing").removeprefix("demo-1.0-").partition("_")[0] for m in machines]
        )
    real = {m.name: (was, now) for m, was, now in zip(MACHINES, *picked, strict=True) if was != now}
    told = {
        name: (change.before.split()[0], change.after.split()[0])
        for change in diff_matrices(*roots, options=LINUX).machines
        for name in change.machines
    }
    assert told == real


def test_a_noarch_layer_is_no_gpu_build_of_the_variant_that_makes_it(review):
    old, new = (
        feedstock(NOARCH_OVER_CUDA, pins(cuda_compiler_version=cuda), file="meta.yaml", install_sh="true")
        for cuda in (["None", "12.9"], ["None", "12.9", "13.0"])
    )
    assert {change.package for change in review(old, new).machines} == {"libdemo"}

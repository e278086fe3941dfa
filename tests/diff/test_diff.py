import subprocess

import pytest

from forgeline import diff_matrices
from support.recipes import COMPILERS, cuda_pins, feedstock, recipe

pytestmark = pytest.mark.real

TEXT = recipe(COMPILERS + "  host:\n    - zlib")
OLD = feedstock(TEXT, cuda_pins(["None", "11.8", "12.8"], zlib="1.2"))


@pytest.fixture
def diff(forgeline, write):
    def call(before, after, *options):
        root = write(
            {
                f"{side}/{name}": text
                for side, files in (("a", before), ("b", after))
                for name, text in files.items()
            }
        )
        outcome = forgeline("diff", root / "a", root / "b", "--format=json", *options)
        assert outcome.status == 0
        return outcome.json

    return call


def changes(report):
    return [(c["section"], c["before"], c["after"], c["variants"]) for c in report["changes"]]


def test_a_pin_change(diff):
    report = diff(OLD, feedstock(TEXT, cuda_pins(["None", "12.8", "13.0"], zlib="1.3")))
    assert (report["lost"], report["gained"]) == (["cuda11.8"], ["cuda13.0"])
    assert changes(report) == [("host", "zlib 1.2.*", "zlib 1.3.*", ["cpu", "cuda12.8"])]


def test_the_loss_of_every_cuda_job_shows_although_the_last_variant_is_renamed(diff):
    skip = 'build:\n  skip: cuda_compiler_version not in ["None", "11.2"]\n'
    report = diff(OLD, OLD | {"recipe/recipe.yaml": TEXT + skip})
    assert (report["lost"], report["gained"], report["changes"]) == (["cuda11.8", "cuda12.8"], [], [])
    assert report["renamed"] == [{"before": "cpu", "after": "default"}]


def test_a_new_axis_keeps_the_variants_that_were_there(diff):
    report = diff(OLD, feedstock(TEXT, cuda_pins(["None", "11.8", "12.8"], zlib=["1.3", "1.2"])))
    assert (report["lost"], report["gained"]) == ([], ["cpu-zlib1.3", "cuda11.8-zlib1.3", "cuda12.8-zlib1.3"])


def test_versions_dependencies_and_a_selection(diff):
    text = recipe(COMPILERS + "  run:\n    - numpy", version="1.1")
    assert sorted(changes(diff(OLD, OLD | {"recipe/recipe.yaml": text}, "--only", "cpu")), key=str) == [
        ("host", "zlib 1.2.*", None, ["cpu"]),
        ("run", None, "numpy", ["cpu"]),
        ("version", "1.0", "1.1", ["cpu"]),
    ]


def test_a_program_may_give_paths_and_sees_a_package_come_and_go(write):
    root = write({"a/recipe.yaml": recipe(name="old"), "b/recipe.yaml": recipe(name="new")})
    found = [(c.section, c.before, c.after) for c in diff_matrices(root / "a", str(root / "b")).changes]
    assert found == [("package", "old", None), ("package", None, "new")]


def test_git_revisions(forgeline, write, monkeypatch):
    root = write({"pins.yaml": OLD["recipe/conda_build_config.yaml"], "recipe/recipe.yaml": TEXT})
    (root / "recipe/conda_build_config.yaml").symlink_to("../pins.yaml")
    monkeypatch.chdir(root)
    for words in (
        "init -q",
        "add .",
        "-c user.name=a -c user.email=a@example.org -c commit.gpgsign=false commit -qm a",
    ):
        subprocess.run(["git", *words.split()], check=True)
    assert forgeline("diff", "HEAD", ".").out.startswith("No difference in 3 variants\nNot compared: ")
    write({"pins.yaml": cuda_pins(["None", "12.8"], zlib="1.2")})
    monkeypatch.chdir(root / "recipe")
    for before in ("HEAD", "HEAD:recipe/recipe.yaml", "HEAD:./recipe.yaml"):
        assert forgeline("diff", before, "recipe.yaml", "--format=json").json["lost"] == ["cuda11.8"]
    absent = forgeline("diff", "HEAD:nothing", ".")
    assert (absent.status, "at: HEAD:nothing" in absent.err) == (2, True)
    assert "neither a path nor a revision" in forgeline("diff", "no-such-branch", ".").err

import hashlib
import shutil
import subprocess
from pathlib import Path

import pytest
import yaml

from forgeline.builders import smithy
from forgeline.ci import Archive
from forgeline.ci.release_source import with_archive, with_subfolder
from forgeline.errors import InputError, UnavailableError
from forgeline.feedstock import load_matrix
from support.folders import contents

ROOT = Path(__file__).parents[2]
ARCHIVE = Archive(url="https://example.org/a-1.0.tar.gz", sha256="1" * 64)
ENTRY = {"url": ARCHIVE.url, "sha256": ARCHIVE.sha256}


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("source:\n  path: ../src  # ours\n", ENTRY),
        ("source: {path: ../src}\n", ENTRY),
        (
            "source:\n- path: ..\n  target_directory: x\n- url: u\n",
            [ENTRY | {"target_directory": "x"}, {"url": "u"}],
        ),
        ("source:\n  path: ..\n  filter:\n    exclude:\n      - a\n  use_gitignore: false\n", ENTRY),
        ("source:\n  - use_gitignore: false\n    filter:\n    - a\n    path: ..\n", [ENTRY]),
    ],
)
def test_a_source_folder_becomes_an_archive_and_nothing_else_changes(before, after):
    recipe = with_archive(f"# first\n{before}extra:\n  path: kept\n", ARCHIVE)
    assert yaml.safe_load(recipe) == {"source": after, "extra": {"path": "kept"}}
    assert recipe.startswith("# first\n")


@pytest.mark.parametrize("place", ["src/it's/a.txt", "a.txt"])
def test_the_script_works_from_an_archive_of_the_repository_or_of_the_folder(write, place):
    script = with_subfolder("#!/bin/bash\nset -eu\ncat a.txt\n", "src/it's")
    assert subprocess.check_output(["bash", "-c", script], cwd=write({place: "found"})) == b"found"


def test_the_checksum_is_worked_out_if_not_given(write):
    assert (
        Archive.at((write({"a b.tar": "x"}) / "a b.tar").as_uri()).sha256 == hashlib.sha256(b"x").hexdigest()
    )


@pytest.mark.parametrize(
    ("url", "sha256"),
    [
        ("a.tar.gz", "1" * 64),
        ("https://me:secret@example.org/a", "1" * 64),
        (ARCHIVE.url, "12"),
        ("file:///absent/a.tar.gz", None),
    ],
)
def test_a_bad_address_or_checksum_is_refused(url, sha256):
    with pytest.raises(InputError) as raised:
        Archive.at(url, sha256)
    assert "secret" not in str(raised.value)


@pytest.mark.real
@pytest.mark.parametrize("output", [".", "..", "recipe/out"])
def test_the_users_own_tree_is_never_the_output(tiny, forgeline, output):
    outcome = forgeline("ci", "rerender", tiny.root, "-o", tiny.root / output, "--force")
    assert (outcome.status, "holds the recipe" in outcome.err) == (2, True)


@pytest.mark.parametrize(("text", "cause"), [("a: [\n", "not valid YAML"), ("- a\n", "must hold keys")])
def test_broken_settings_are_named(write, text, cause):
    root = write({"recipe/meta.yaml": "", "conda-forge.yml": text})
    with pytest.raises(InputError, match=cause) as raised:
        smithy.lint(root / "recipe/meta.yaml", [], root)
    assert raised.value.file.endswith("conda-forge.yml")


def test_a_conda_smithy_that_was_killed_is_not_the_recipes_fault(write, monkeypatch):
    root = write({"recipe/meta.yaml": "", "bin/conda-smithy": "", "bin/python": "#!/bin/sh\nkill -KILL $$\n"})
    for program in (root / "bin").iterdir():
        program.chmod(0o755)
    monkeypatch.setenv("FORGELINE_CONDA_SMITHY", str(root / "bin/conda-smithy"))
    with pytest.raises(UnavailableError, match="signal 9"):
        smithy.lint(root / "recipe/meta.yaml", [], root)


@pytest.mark.parametrize(
    ("recipe", "whole"),
    [("zlib", set()), ("r-base", {"r_base"}), ("root_cxx_standard", {"root_base", "root_cxx_standard"})],
)
def test_a_costly_pin_keeps_its_values_only_if_it_or_its_partner_is_named(recipe, whole):
    pins = {key: ["1", "2"] for key in ("python", "nodejs", "r_base", "root_base", "root_cxx_standard")}
    text = yaml.safe_dump(pins | {"zip_keys": [["root_base", "root_cxx_standard"]]})
    narrowed = yaml.safe_load(smithy.narrow_pins(text, recipe))
    assert {key for key in pins if narrowed[key] == pins[key]} == {"python", *whole}


@pytest.mark.real
@pytest.mark.parametrize("builder", ["rattler-build", pytest.param("conda-build", marks=pytest.mark.full)])
def test_conda_smithy_gives_exactly_our_eight_variants_and_no_lint(forgeline, tmp_path, builder):
    tree, output = tmp_path / "tree", tmp_path / "feedstock"
    shutil.copytree(ROOT / "recipe", tree / "recipe", symlinks=True)
    for name in ("conda_build_config.yaml", "conda-forge.yml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, tree)
    before = contents(tree)
    options = ["--builder", builder, "--url", ARCHIVE.url, "--sha256", ARCHIVE.sha256, "--format", "json"]
    outcome = forgeline("ci", "rerender", tree, "-o", output, *options)
    assert (outcome.status, set(outcome.rules)) == (0, {"recipe-left-out"})
    assert contents(tree) == before
    ours = [
        f"{cuda}-{blas}"
        for cuda in ("cpu", "cuda10.0", "cuda12.8", "cuda13.0")
        for blas in ("mkl", "openblas")
    ]
    assert sorted(outcome.json["variants"]) == ours
    assert (
        len(list(output.glob(".ci_support/*.yaml"))) == len(list(output.glob(".ci_support/linux_64_*"))) == 8
    )
    source = load_matrix(output).variants[0].outputs[0].recipe["source"]
    settings = (output / "conda-forge.yml").read_text()
    if builder == "rattler-build":
        assert (source, settings) == ([ENTRY], (ROOT / "conda-forge.yml").read_text())
    else:
        assert (source, yaml.safe_load(settings)["conda_build_tool"]) == (ENTRY, builder)


@pytest.mark.real
def test_lint_names_what_conda_forge_would_refuse(write):
    root = write(
        {
            "recipe/meta.yaml": "package:\n  name: a\n  version: 1\n",
            "conda-forge.yml": "bot: {automerge: true}",
        }
    )
    assert (
        "The summary item is expected in the about section."
        in smithy.lint(root / "recipe/meta.yaml", [], root).lints
    )

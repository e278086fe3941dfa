import subprocess

import pytest

from support.tiny import ADD_ON

pytestmark = pytest.mark.real


def git(tiny, *arguments):
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.org"]
    subprocess.run(["git", *identity, *arguments], cwd=tiny.root, check=True, capture_output=True)


@pytest.fixture
def planned(tiny, forgeline):
    """The ids that `ci matrix` gives in a repository where `add` needs `b`."""
    tiny.write("recipe/add/recipe.yaml", ADD_ON)
    tiny.write("recipe/add/notes.txt", "")
    for arguments in (["init", "-b", "main"], ["add", "."], ["commit", "-m", "first"]):
        git(tiny, *arguments)
    return lambda *words: [job["id"] for job in forgeline("ci", "matrix", tiny.root, *words).json["include"]]


def test_the_matrix_is_all_that_is_printed_and_comes_in_stages(tiny, planned, forgeline):
    matrix = forgeline("ci", "matrix", tiny.root).json
    assert list(matrix) == ["include"]
    stages = [(job["id"], job["stage"], job["needs"]) for job in matrix["include"]]
    assert stages == [("a", 1, []), ("b", 1, []), ("add", 2, ["b"])]
    assert planned("--only", "add") == ["b", "add"]


@pytest.mark.parametrize(
    ("name", "text", "ids"),
    [
        ("README.md", "new", []),
        ("src/body.txt", "two", ["a", "b", "add"]),
        ("src/new é.h", "", ["a", "b", "add"]),
        ("src/tiny.h", None, ["a", "b", "add"]),
        ("recipe/add/notes.txt", None, ["b", "add"]),
        ("recipe/conda_build_config.yaml", "flavour:\n  - a\n  - b\n  - c\nunused:\n  - 1\n", ["c"]),
    ],
)
def test_a_change_keeps_only_the_variants_that_it_touches(tiny, planned, name, text, ids):
    if text is None:
        (tiny.root / name).unlink()
    else:
        tiny.write(name, text)
    assert planned("--changed-since", "HEAD") == ids


def test_a_moved_pin_touches_the_variants_that_use_it_and_those_built_on_them(tiny, planned):
    pins = "flavour:\n  - a\n  - b\nlib:\n  - 1\n  - {}\nzip_keys:\n  - [flavour, lib]\n"
    tiny.write("recipe/conda_build_config.yaml", pins.format(1))
    git(tiny, "commit", "-am", "pin")
    tiny.write("recipe/conda_build_config.yaml", pins.format(2))
    git(tiny, "commit", "-am", "move")
    assert planned("--changed-since", "HEAD~1") == ["b", "add"]


def test_what_happened_on_the_other_branch_does_not_count(tiny, planned):
    git(tiny, "branch", "topic")
    tiny.write("src/body.txt", "two")
    git(tiny, "commit", "-am", "on main")
    git(tiny, "switch", "topic")
    assert planned("--changed-since", "main") == []


def test_an_unknown_revision_is_bad_input(tiny, planned, forgeline):
    outcome = forgeline("ci", "matrix", tiny.root, "--changed-since=--output=x")
    assert (outcome.status, outcome.out, "has no revision" in outcome.err) == (2, "", True)

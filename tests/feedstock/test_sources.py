import pytest

from forgeline.feedstock import load_matrix
from forgeline.feedstock.sources import input_files, unpinned_sources

pytestmark = pytest.mark.real

TREE = {
    ".gitignore": "*.o\nbuild/\n!keep.o\n",
    "a.c": "",
    "a.o": "",
    "keep.o": "",
    "build/x": "",
    "docs/deep/page.md": "",
    "output/.condapackageignore": "*\n",
    "output/noarch/repodata.json": "",
    "recipe/conda_build_config.yaml": "",
    "recipe/fix.patch": "",
    "recipe/sub/recipe.yaml": "package: {name: sub, version: '1'}\n",
}
OWN = ["recipe/fix.patch", "recipe/recipe.yaml"]


def top_variant(write, source, more=None):
    recipe = f"package: {{name: top, version: '1'}}\nsource: {source}\n"
    matrix = load_matrix(write({**TREE, **(more or {}), "recipe/recipe.yaml": recipe}))
    return matrix.variants[0], matrix.feedstock


@pytest.mark.parametrize(
    ("source", "in_git", "expected"),
    [
        ("{path: ..}", True, [".gitignore", "a.c", "docs/deep/page.md", "keep.o"]),
        ("{path: .., filter: {exclude: ['docs/', '.*']}}", False, ["a.c", "a.o", "build/x", "keep.o"]),
        ("{path: .., use_gitignore: false, filter: ['**/*.o']}", True, ["a.o", "keep.o"]),
        ("{path: ../a.c, patches: [../a.o]}", True, ["a.c", "a.o"]),
    ],
)
def test_inputs_are_what_the_builder_copies(write, tmp_path, source, in_git, expected):
    found = input_files(*top_variant(write, source, {".git/HEAD": ""} if in_git else {}))
    assert [path.relative_to(tmp_path).as_posix() for path in found] == expected + OWN


@pytest.mark.parametrize(
    ("pin", "moves"), [("branch: main", True), ("tag: v1", False), ("rev: 0123abc", False)]
)
def test_a_git_branch_can_move_and_a_tag_or_commit_cannot(write, pin, moves):
    variant, _ = top_variant(write, f"{{git: 'https://example.invalid/x.git', {pin}}}")
    assert bool(unpinned_sources(variant)) == moves

import json
import random
import subprocess

import pytest

from forgeline.feedstock import load_matrix
from forgeline.feedstock.inputs import input_files
from forgeline.feedstock.sources import local_sources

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


PARTS = [
    "a",
    "b.txt",
    "c.o",
    "d",
    "*",
    "*.txt",
    "**",
    "?.o",
    "[a-c]*",
    "[!a]",
    "a\\",
    "[",
    " ",
    "\\d",
    "#",
    "",
]
FILES = [f"{folder}{name}" for folder in ("", "d/", "d/d/", "e/") for name in ("a", "b.txt", "c.o")]


@pytest.mark.parametrize("seeds", [6, pytest.param(100, marks=pytest.mark.full)])
def test_generated_ignore_files_and_filters_keep_what_rattler_build_copies(write, rattler_build, seeds):
    """Each run of the builder copies 25 sources."""
    for seed in range(seeds):
        pick, tree, sources = random.Random(seed), {".git/HEAD": ""}, []

        def pattern(parts, pick=pick):
            return "/".join(pick.choices(parts, k=pick.choice([1, 1, 1, 2, 3]))) + pick.choice(["", "", "/"])

        for n in range(25):
            tree |= {f"{n}/{name}": "" for name in FILES}
            for folder in pick.sample(["", "d/"], k=pick.choice([1, 1, 2])):
                lines = (
                    pick.choice(["", "", "!", "/", "!/"]) + pattern(PARTS) for _ in range(pick.randint(1, 4))
                )
                tree[f"{n}/{folder}.gitignore"] = pick.choice(["\n", "\r\n"]).join(lines)
            globs = {
                kind: [pattern([*PARTS[:10], "{a,d}"])]
                for kind in ("include", "exclude")
                if pick.random() < 0.3
            }
            sources.append({"path": f"../{n}", "target_directory": f"source/{n}", "filter": globs or []})
        recipe = {"package": {"name": "k", "version": "1"}, "source": sources}
        recipe["build"] = {"script": "find source -type f > $RECIPE_DIR/../copied"}
        root = write(
            {f"{seed}/{name}": text for name, text in tree.items()}
            | {f"{seed}/recipe/recipe.yaml": json.dumps(recipe)}
        ) / str(seed)
        done = subprocess.run(
            [rattler_build, "build", "-r", "recipe", "--test", "skip"],
            cwd=root,
            capture_output=True,
            text=True,
        )
        assert done.returncode == 0, done.stderr[-2000:]
        listed = (
            path for source in local_sources(load_matrix(root).variants[0]) for path in source.entries()
        )
        assert {f"source/{path.relative_to(root)}" for path in listed} == set(
            (root / "copied").read_text().split()
        ), seed

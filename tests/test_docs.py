"""The manual's links lead somewhere, and its commands work as written.

A block marked `sh` or `python` must succeed. In one marked `console` the commands follow a `$`, and they must
report the findings that it shows.
"""

import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from forgeline.builders import tools
from forgeline.util.cache import cache_dir

ROOT = Path(__file__).parents[1]
PAGES = sorted(str(path.relative_to(ROOT)) for path in (ROOT / "README.md", *ROOT.glob("docs/**/*.md")))
BLOCK = re.compile(r"^```(\w*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)

IN_THE_TUTORIALS_FOLDER = (
    *("authors/build", "maintainers/debug", "maintainers/check", "maintainers/review", "maintainers/audit"),
    *("users/picks", "authors/environments", "authors/ci", "reference/python-api"),
)
# Each reader starts in a fresh checkout, and follows these pages in these folders.
JOURNEYS = {
    "readme": {"README.md": "forgeline"},
    "install": {"docs/install.md": "forgeline"},
    "library": {
        "docs/authors/library.md": "forgeline",
        **{f"docs/{page}.md": "saxpy" for page in IN_THE_TUTORIALS_FOLDER},
    },
    "python": {"docs/authors/python.md": "forgeline"},
    "platforms": {"docs/authors/platforms.md": "forgeline"},
    "import": {"docs/authors/visual-studio.md": "forgeline", "docs/maintainers/nvcc.md": "forgeline"},
    "doctor": {"docs/users/doctor.md": "forgeline"},
    "forgecore": {"docs/reference/forgecore.md": "forgeline", "docs/reference/addons.md": "forgeline"},
}
BENCHMARKS = "docs/figures.md"

READER = """\
set -eo pipefail
eval "$(conda shell.bash hook)"
conda activate ../conda-env
set -v
"""


def prose(page):
    return BLOCK.sub("", (ROOT / page).read_text(encoding="utf-8"))


def anchors(page):
    headings = re.findall(r"(?m)^#+ (.*)", prose(page))
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


def links(page):
    for target in re.findall(r"\]\(([^)]+)\)", prose(page)):
        file, _, anchor = target.partition("#")
        yield ((ROOT / page).parent / file).resolve() if file else ROOT / page, anchor


def script(page):
    """The page as one bash script."""
    for language, text in BLOCK.findall((ROOT / page).read_text(encoding="utf-8")):
        if language == "sh":
            yield re.sub(r"(?m)^scripts/test\b.*", "", text)  # which is running now
        elif language == "python":
            yield f"python -c {shlex.quote(text)}"
        elif language == "console":
            for command, shown in re.findall(r"(?m)^\$ (.*)\n((?:(?!\$ ).*\n)*)", text):
                labels = re.findall(r"(?m)^(?:error|warning|note)\[[\w-]+\]", shown)
                status = int(any(label.startswith("error") for label in labels))
                yield f"status=0; {{ {command}; }} > ../said || status=$?"
                yield f"cat ../said; test $status = {status}"
                yield from (f"grep -F '{label}' ../said" for label in labels)


@pytest.mark.parametrize("page", PAGES)
def test_links_lead_somewhere(page):
    broken = [
        (path, anchor)
        for path, anchor in links(page)
        if not path.exists() or (anchor and anchor not in anchors(path))
    ]
    assert broken == []


def test_the_readme_lists_every_page():
    assert {ROOT / page for page in PAGES} - {path for path, _ in links("README.md")} == {ROOT / "README.md"}


def test_every_page_with_commands_is_on_a_journey():
    followed = {page for journey in JOURNEYS.values() for page in journey}
    assert {page for page in PAGES if any(script(page))} - {BENCHMARKS} == followed


@pytest.fixture
def reader(tmp_path, own_channel):
    """The variables of someone with a built checkout, forgeline, git and an empty conda environment."""
    checkout, programs = tmp_path / "forgeline", tmp_path / "bin"
    made = shutil.ignore_patterns(".venv*", ".git", ".*cache", ".forgeline", "__pycache__", "output")
    shutil.copytree(ROOT, checkout, symlinks=True, ignore=made)
    shutil.rmtree(checkout / "src/forgecore/build", ignore_errors=True)
    shutil.copytree(own_channel, checkout / "output")
    subprocess.run(["git", "init", "--quiet", checkout], check=True)
    shutil.make_archive(checkout / "photos", "zip", ROOT / "docs/images")
    # The README starts with a package and a feedstock of the reader's own.
    shutil.copy(
        min(own_channel.glob("linux-64/forgecore-*-cpu_openblas_*.conda")), tmp_path / "my-package.conda"
    )
    (tmp_path / "my-feedstock").symlink_to(checkout)
    (tmp_path / "conda-env/conda-meta").mkdir(parents=True)
    (tmp_path / "conda-env/conda-meta/history").touch()

    programs.mkdir()
    (programs / "conda").symlink_to(tools.executable("conda-build", "conda"))
    for name, words in {"forgeline": "-m forgeline", "python": ""}.items():
        (programs / name).write_text(f'#!/bin/sh\nexec {shlex.quote(sys.executable)} {words} "$@"\n')
        (programs / name).chmod(0o755)
    identity = {"NAME": "test", "EMAIL": "test@example.invalid"}
    yield os.environ | {
        "PATH": f"{programs}{os.pathsep}{os.environ['PATH']}",
        "CONDA_ALWAYS_YES": "true",
        "CONDA_PKGS_DIRS": str(cache_dir("conda-packages")),
        "CONDA_REGISTER_ENVS": "false",
        **{f"GIT_{role}_{key}": value for role in ("AUTHOR", "COMMITTER") for key, value in identity.items()},
    }
    shutil.rmtree(tmp_path)  # gigabytes of environments


@pytest.mark.real
@pytest.mark.full
@pytest.mark.parametrize("journey", JOURNEYS)
def test_the_commands_work_as_written(journey, reader, tmp_path):
    for page, folder in JOURNEYS[journey].items():
        command = ["bash", "-c", "\n".join([READER, *script(page)])]
        assert subprocess.run(command, cwd=tmp_path / folder, env=reader).returncode == 0, page

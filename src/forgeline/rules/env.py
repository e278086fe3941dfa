"""Rules that `forgeline env` reports: problems with developer environments and their lock files."""

from forgeline.findings import Rule

STALE_LOCK = Rule(
    name="stale-lock",
    severity="error",
    summary="A lock file is missing, or out of date with its recipe or environment file.",
    why=(
        "A lock file records the requirements, channels and variant keys that it was solved from. Once one "
        "changes, or a merge leaves incompatible packages, developers compile against something other than "
        "what the package is built with."
    ),
    fix=(
        "Run `forgeline env lock` on the same folder or file, with the same `--only`, `-c` and `--platform`, "
        "and commit the result. Packages that still meet the requirements keep their versions."
    ),
)

ORPHAN_LOCK = Rule(
    name="orphan-lock",
    severity="warning",
    summary="A lock file belongs to no variant or environment file.",
    why=(
        "Its variant was dropped or renamed, so nothing keeps it up to date, yet `--frozen` still installs "
        "it."
    ),
    fix="Delete the file.",
)

CUDA_IN_CPU_LOCK = Rule(
    name="cuda-in-cpu-lock",
    severity="warning",
    summary="A variant without CUDA cannot be locked without CUDA packages.",
    why=(
        "CUDA is excluded when such a variant is locked, since some GPU builds install on any machine. Here "
        "a requirement has no build without CUDA, so each developer downloads CUDA's libraries."
    ),
    fix="Make that requirement conditional on the CUDA version, or ask for a version that has a CPU build.",
)

REQUIREMENT_LEFT_OUT = Rule(
    name="requirement-left-out",
    severity="warning",
    summary="A developer environment lacks a requirement, as a staging output needs another version.",
    why="A build gives each its own environment. One prefix can hold only one version: the staging output's.",
    fix="To work with both, make the two requirements agree.",
)

PIP_NOT_LOCKED = Rule(
    name="pip-not-locked",
    severity="warning",
    summary="The pip section of an environment file is left out of a lock or an export.",
    why="A lock of version 1 has only conda packages, and so has conda's explicit list.",
    fix="Run `forgeline env lock`, which adds the pip packages and keeps the others.",
)

PIP_REPLACES_CONDA = Rule(
    name="pip-replaces-conda",
    severity="warning",
    summary="A pip requirement rules out the version of a package that conda installs.",
    why=(
        "pip overwrites that package's files. The other conda packages were solved for, and perhaps compiled "
        "against, the version that is gone."
    ),
    fix="Ask for that version among the conda dependencies, or loosen the pip requirement.",
)

SELECTOR_IGNORED = Rule(
    name="selector-ignored",
    severity="note",
    summary="An environment file has a comment such as `# [linux]`, and no `platforms`.",
    why="To conda it is a comment. As for conda-lock, it selects in a file that lists its platforms.",
    fix="Add `platforms:`, or write `- sel(linux): NAME`.",
)

SOURCE_DIFFERS = Rule(
    name="source-differs",
    severity="warning",
    summary="The package build changes source files before it configures, and `env configure` does not.",
    why="Your tree is never edited, so the build folder may behave differently from the package.",
    fix="Make those changes in the project itself, or work in `forgeline debug`.",
)

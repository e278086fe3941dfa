"""Developer environments and their locks."""

from forgeline.findings import Rule

STALE_LOCK = Rule(
    name="stale-lock",
    severity="error",
    summary="A lock is missing, or no longer fits its recipe or environment file.",
    why=(
        "A lock records the requirements, channels and variant keys that it was solved from. Once one "
        "changes, or a merge leaves packages that do not fit together, developers compile against something "
        "other than what the package is built with."
    ),
    fix=(
        "Run `forgeline env lock` on the same folder or file, with the same `--only`, `-c` and `--platform`, "
        "and commit the result. Packages that still fit stay as they are."
    ),
)

ORPHAN_LOCK = Rule(
    name="orphan-lock",
    severity="warning",
    summary="A lock belongs to no variant or environment file.",
    why="Its variant was dropped or renamed, so nothing keeps it current, yet `--frozen` still installs it.",
    fix="Delete the file.",
)

CUDA_IN_CPU_LOCK = Rule(
    name="cuda-in-cpu-lock",
    severity="warning",
    summary="A variant without CUDA cannot be locked without CUDA packages.",
    why=(
        "CUDA is ruled out when such a variant is locked, since some GPU builds install on any machine. "
        "Here a requirement has no build that does without, so each developer downloads CUDA's libraries."
    ),
    fix="Make that requirement conditional on the CUDA version, or ask for a version that has a CPU build.",
)

PIP_NOT_LOCKED = Rule(
    name="pip-not-locked",
    severity="warning",
    summary="The pip section of an environment file is neither locked nor installed.",
    why="A lock holds conda packages only.",
    fix="Use the conda packages, or install these with `forgeline env run -- pip install`.",
)

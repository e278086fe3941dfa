"""Rules that `forgeline ci` reports when it writes a workflow, merges job results or rerenders."""

from forgeline.findings import Rule

UNREACHABLE_FORGELINE = Rule(
    name="unreachable-forgeline",
    severity="warning",
    summary="The workflow installs forgeline from a place where a CI runner may not find it.",
    why=(
        "A runner has the repository and the network, but not this machine's files. If your forgeline did "
        "not come from a package index, the index may lack it, or have a different project under that name."
    ),
    fix="Run `forgeline ci workflow --force --install X`, where X is a git URL or a committed wheel.",
)

WORKFLOW_MISPLACED = Rule(
    name="workflow-misplaced",
    severity="warning",
    summary="init wrote the workflow into a project that is not at the top of its git repository.",
    why="GitHub reads only the .github folder at the top, so the workflow would never run.",
    fix="Delete it, and run `forgeline ci workflow DIR`, which writes one at the top.",
)

MISSING_VARIANT = Rule(
    name="missing-variant",
    severity="error",
    summary="What is to be merged or published lacks a variant of the matrix, or one of its packages.",
    why=(
        "If only part of a matrix is published, machines that need the missing variants silently get an "
        "older version or the wrong build."
    ),
    fix="Build what is missing. To take part of a matrix on purpose, name that part with --only.",
)

PACKAGE_CLASH = Rule(
    name="package-clash",
    severity="error",
    summary="Two different packages have the same file name.",
    why="A channel can keep only one of them, and anyone whose lock file names the other gets a hash error.",
    fix="Merge only the results of one commit. If a published package has changed, raise its build number.",
)

DAMAGED_PACKAGE = Rule(
    name="damaged-package",
    severity="error",
    summary="A package is not the file that its job built and tested.",
    why="Its checksum differs from the job's record: a transfer was cut short, or the file was replaced.",
    fix="Download the job's results again, or run the job again.",
)

SMITHY_MATRIX_DIFFERS = Rule(
    name="smithy-matrix-differs",
    severity="warning",
    summary="conda-forge would build a different set of variants than forgeline builds here.",
    why="conda-smithy starts from conda-forge's global pins, which add values for keys that you do not set.",
    fix="Give those keys their values in the variant file. `forgeline matrix --pinning` shows the effect.",
)

LOCAL_SOURCE = Rule(
    name="local-source",
    severity="warning",
    summary="The rerendered recipe takes its source from a local folder.",
    why="conda-forge builds from the feedstock alone, where that folder does not exist.",
    fix="Pass --url with the URL of a release archive.",
)

RECIPE_LEFT_OUT = Rule(
    name="recipe-left-out",
    severity="note",
    summary="A recipe in a subfolder is not part of the rerendered feedstock.",
    why="A conda-forge feedstock holds one recipe.",
    fix="Rerender that recipe's folder, to give it a feedstock of its own.",
)

PINS_OUTDATED = Rule(
    name="pins-outdated",
    severity="warning",
    summary="The feedstock has a migration that is newer than the global pins with which it was rerendered.",
    why="forgeline works offline, with a fixed release of the pins. Other pins may have moved since, too.",
    fix=(
        "Run `conda create --prefix PINS -c conda-forge conda-forge-pinning`, set "
        "FORGELINE_CONDA_FORGE_PINNING=PINS/conda_build_config.yaml, and rerender again."
    ),
)

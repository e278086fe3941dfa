"""Rules that `forgeline build` and `forgeline test` report: failed or skipped builds and tests."""

from forgeline.findings import Rule

BUILD_FAILED = Rule(
    name="build-failed",
    severity="error",
    summary="The builder failed to build a variant's packages.",
    why=(
        "None of the variant's packages is added to the channel, and any earlier ones stay. The other "
        "variants are still built."
    ),
    fix="Read the log, fix the cause, and build that variant again with --only.",
)

TEST_FAILED = Rule(
    name="test-failed",
    severity="error",
    summary="A package failed its test section.",
    why="A package whose tests fail in a fresh environment is not added to the channel.",
    fix="Read the log, fix the package or its test, and build that variant again with --only.",
)

BLOCKED = Rule(
    name="blocked",
    severity="error",
    summary="A variant was not built, because a variant that it depends on failed.",
    why="Built against an older package of that dependency, or none, it would not match its recipe.",
    fix="Fix the variant that it depends on.",
)

TEST_SKIPPED = Rule(
    name="test-skipped",
    severity="note",
    summary="A test was skipped, so what it covers is untested.",
    why=(
        "A test reports a skip by printing a line that begins with SKIPPED. Most often it needs a GPU, and "
        "the build machine has none."
    ),
    fix="Run `forgeline test` on the package, on a machine that can run the test.",
)

GPU_TEST_SKIPPED = Rule(
    name="gpu-test-skipped",
    severity="error",
    summary="Under --require-gpu, a GPU test did not run.",
    why=(
        "A GPU runner whose driver is broken would otherwise pass every package without testing any. A GPU "
        "test is one whose SKIPPED line mentions GPU or CUDA."
    ),
    fix="Run this on a machine whose driver and GPU the build supports; `nvidia-smi` shows both.",
)

NOT_REPRODUCIBLE = Rule(
    name="not-reproducible",
    severity="error",
    summary="Rebuilding from the same inputs gave a different package.",
    why="Nobody can then confirm that the published package was made from these sources.",
    fix="Keep dates, random numbers, host names and the order of folder listings out of the files named.",
)

LINE_ENDS = Rule(
    name="line-ends",
    severity="warning",
    summary="A shell script has Windows line ends, or a byte order mark.",
    why=(
        "bash takes these for part of the commands. forgeline removes them from its own copy, and touches "
        "nothing else in the script, but the plain builders fail on it."
    ),
    fix="Save it as UTF-8 with LF, and add `*.sh text eol=lf` to .gitattributes.",
)

UNDECLARED_INPUT = Rule(
    name="undeclared-input",
    severity="warning",
    summary="A build reads files that are neither in the recipe's folder nor among its sources.",
    why=(
        "They are missing wherever the recipe is built alone, as on conda-forge. forgeline adds those of the "
        "project to its snapshot, at the cost of one more build. With others, the package is never cached."
    ),
    fix="List them as a source, or move them into the recipe's folder.",
)

MACHINE_TOOL_USED = Rule(
    name="machine-tool-used",
    severity="warning",
    summary="A build used a compiler or build tool of the machine, not of its requirements.",
    why=(
        "On another machine the tool is missing or different, so the build fails or gives another package. "
        "The machine's compiler also links against the machine's C library, which may be newer than the "
        "package says."
    ),
    fix="Add the tool to the recipe's `build` requirements. `build --isolate` shows that none is left.",
)

VERSION_MISMATCH = Rule(
    name="version-mismatch",
    severity="warning",
    summary="The version that the CMake, Meson or Python project states is not the recipe's.",
    why="Users would get new code under an old version, which pins admit where it may not fit.",
    fix="Set the recipe's version, as `forgeline init --update` does for a feedstock that init wrote.",
)

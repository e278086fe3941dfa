"""What can come of building and testing."""

from forgeline.findings import Rule

BUILD_FAILED = Rule(
    name="build-failed",
    severity="error",
    summary="The builder could not make a variant's packages.",
    why="Nothing of the variant enters the channel, and what was there stays. The other variants go on.",
    fix="Read the log, mend the cause, and build that variant again with --only.",
)

TEST_FAILED = Rule(
    name="test-failed",
    severity="error",
    summary="A package failed its test section.",
    why="A package enters the channel only after its tests have passed in a fresh environment.",
    fix="Read the log, mend the package or its test, and build that variant again with --only.",
)

BLOCKED = Rule(
    name="blocked",
    severity="error",
    summary="A variant was not built, because one that it needs failed.",
    why="Built against an older package, or none, it would not be what the recipe describes.",
    fix="Mend the variant that it needs.",
)

TEST_SKIPPED = Rule(
    name="test-skipped",
    severity="note",
    summary="A test did not run, so it has proved nothing.",
    why=(
        "A test says so with a line of output that begins with SKIPPED. Most often it needs a GPU, and the "
        "machine that builds has none."
    ),
    fix="Run `forgeline test` on the package, on a machine that can run the test.",
)

GPU_TEST_SKIPPED = Rule(
    name="gpu-test-skipped",
    severity="error",
    summary="Under --require-gpu, a GPU test did not run.",
    why=(
        "A GPU runner whose driver is broken would pass every package without trying one. A GPU test is one "
        "whose SKIPPED line mentions GPU or CUDA."
    ),
    fix="Run this on a machine whose driver and GPU the build serves; `nvidia-smi` shows both.",
)

NOT_REPRODUCIBLE = Rule(
    name="not-reproducible",
    severity="error",
    summary="Built again from the same inputs, a package came out different.",
    why="Nobody can then confirm that the published package was made from these sources.",
    fix="Keep dates, random numbers, host names and the order of folder listings out of the files named.",
)

"""Rules that `forgeline publish` and `forgeline bump` report."""

from forgeline.findings import Rule

RELEASE_REGRESSION = Rule(
    name="release-regression",
    severity="error",
    summary="With this release, a machine would get something worse than it gets now.",
    why=(
        "Solvers prefer the newest version, whatever it runs on. So a release with only a CPU build takes "
        "GPU machines off their GPU build, and a newer toolkit takes old GPUs to a build that cannot run. "
        "It is a warning where the new build may still work: if only some kernels fail, or a machine with "
        "no driver moves to a GPU build."
    ),
    fix=(
        "Publish a build that serves these machines too. If the change is meant, ignore this rule in "
        "forgeline.toml, with the machines' names as its `variants`."
    ),
)

RELEASE_NOT_PICKED = Rule(
    name="release-not-picked",
    severity="warning",
    summary="No machine would get the newest version of a package.",
    why="Its builds need what no channel has, or are put last by track_features.",
    fix="Run `forgeline picks NAME==VERSION -c DIR` to see why. Name its dependencies' channels with -c.",
)

NO_BUILD_RECORD = Rule(
    name="no-build-record",
    severity="error",
    summary="A package to be published was not built by forgeline, or has lost its build record.",
    why="Nothing says that it belongs to the matrix, or that its tests passed.",
    fix="Take it out of the folder. To publish it all the same, after an audit, ignore this rule for it.",
)

GIVEN_SOURCE = Rule(
    name="given-source",
    severity="warning",
    summary="A package that is about to be published was built with `--source`.",
    why="It holds the code of a local checkout or archive, under the version that the recipe names.",
    fix="Build it again without --source.",
)

TAG_MISMATCH = Rule(
    name="tag-mismatch",
    severity="error",
    summary="The git tag of a release is not the version of its packages.",
    why="The tag was made before the recipe was updated, so the packages would go out under another version.",
    fix="Run `forgeline bump VERSION`, commit, tag that commit, and build it.",
)

NOT_SERVED = Rule(
    name="not-served",
    severity="error",
    summary="After the upload, the target does not serve a package as it was built.",
    why="Its index lacks the package, or lists or returns other bytes. Some services index slowly.",
    fix="Publish again: what is there is skipped and verified. If this stays, look at the server's log.",
)

SOURCE_NOT_UPDATED = Rule(
    name="source-not-updated",
    severity="warning",
    summary="`bump` moved the version, but a source stayed as it was.",
    why=(
        "Its address or revision does not follow the version, or its checksum is for a case that the "
        "recipe was not rendered for. The package would hold the old code under the new version."
    ),
    fix="Update that source yourself, or write its address in terms of the version.",
)

VERSION_LOWERED = Rule(
    name="version-lowered",
    severity="warning",
    summary="`bump` moved the version backwards.",
    why="Solvers prefer the highest version, and in conda's order 1.10 is above 1.9, and 1.0 above 1.0rc1.",
    fix="If that was a slip, restore the recipe from git, since its build number was reset.",
)

BUILD_NUMBER_KEPT = Rule(
    name="build-number-kept",
    severity="warning",
    summary="`bump` found no way to reset the build number.",
    why="It comes from outside the recipe, also ranks the variants, or serves a package whose version stays.",
    fix="Reset it yourself, or leave it: a new version is preferred whatever its build number.",
)

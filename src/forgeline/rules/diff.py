"""Rules that `forgeline diff` reports."""

from forgeline.findings import Rule

CHECKSUM_CHANGED = Rule(
    name="checksum-changed",
    severity="warning",
    summary="A source has a new checksum or revision, and the package's version is the same.",
    why=(
        "Other code would be published under a version that users already have. The project may have moved "
        "its tag, or someone may have replaced the archive."
    ),
    fix="Compare the two sources before you merge. If they differ in substance, change the version.",
)

CHECKSUM_KEPT = Rule(
    name="checksum-kept",
    severity="warning",
    summary="The version and a source's address have changed, and its checksum has not.",
    why="The download will be refused. Where the builder has the old archive cached, it builds that.",
    fix="Update the checksum. `forgeline bump` does that.",
)

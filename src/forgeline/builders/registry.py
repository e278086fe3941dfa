"""The builders, by name and by what they made."""

from collections.abc import Collection, Mapping

from forgeline.builders.conda_build.builder import CondaBuild
from forgeline.builders.protocol import Builder
from forgeline.builders.rattler_build.builder import RattlerBuild
from forgeline.model.recipes import BuilderName

BUILDERS: Mapping[BuilderName, Builder] = {RattlerBuild.name: RattlerBuild(), CondaBuild.name: CondaBuild()}
"""The preferred one first."""


def builder_for_tests(info_files: Collection[str]) -> Builder:
    """The builder that can run a package's tests, by the files in its `info/`."""
    return BUILDERS["rattler-build" if "tests/tests.yaml" in info_files else "conda-build"]

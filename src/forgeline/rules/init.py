"""Rules that `forgeline init` reports: what needs the user's attention in a generated feedstock."""

from forgeline.findings import Rule

UNMAPPED_DEPENDENCY = Rule(
    name="unmapped-dependency",
    severity="warning",
    summary="The project uses a library whose conda-forge package is not known.",
    why="The recipe does not require it, so the build fails or, if the library is optional, leaves it out.",
    fix="Add its package to requirements.host in the recipe.",
)

DOWNLOADS_DURING_BUILD = Rule(
    name="downloads-during-build",
    severity="warning",
    summary="The project downloads other code during the build.",
    why=(
        "That code is not covered by the recipe's pins and checksums, and what it installs ends up in your "
        "package."
    ),
    fix="Add its package to requirements.host, and have the project find that first.",
)

NO_INSTALL_RULES = Rule(
    name="no-install-rules",
    severity="warning",
    summary="The project has no install() call.",
    why="A package contains what `cmake --install` installs. With no rules it is empty, and its test fails.",
    fix="Add install(TARGETS ...) for libraries and programs, and install(DIRECTORY ...) for headers.",
)

FIXED_ARCHITECTURES = Rule(
    name="fixed-architectures",
    severity="warning",
    summary=(
        "The project overrides the recipe's GPU architectures with `native`, or with ones that a toolkit "
        "does not support."
    ),
    why="No single list works with every toolkit, and `native` means the build machine's GPU.",
    fix="Set the list only inside if(NOT DEFINED CMAKE_CUDA_ARCHITECTURES), before project().",
)

AXIS_NOT_FOUND = Rule(
    name="axis-not-found",
    severity="warning",
    summary="--cuda or --blas was given, but the project does not seem to offer that choice.",
    why=(
        "The axis is added to the matrix as requested. If the project ignores it, the variants contain the "
        "same code."
    ),
    fix="If a CMake option enables it, set that option with -D NAME=VALUE. Otherwise leave the flag out.",
)

UNKNOWN_SETTING = Rule(
    name="unknown-setting",
    severity="warning",
    summary="-D names a setting that the project never mentions, and that is close to one of its options.",
    why="CMake accepts any name, so a misspelt one builds the project with that option's default.",
    fix="Correct the name, and run init again with --force.",
)

OPTIONAL_FEATURE = Rule(
    name="optional-feature",
    severity="note",
    summary="A CMake option that is off would add dependencies if it were on.",
    why="The recipe builds the project with its defaults, and requires only the libraries that those need.",
    fix="To package the feature, pass -D OPTION=ON to init.",
)

INCOMPLETE_METADATA = Rule(
    name="incomplete-metadata",
    severity="note",
    summary="The project does not state its version, description, home page or licence.",
    why="The package builds without them, but conda-forge asks for all four, and for maintainers.",
    fix="Add them to the recipe.",
)

FILE_KEPT = Rule(
    name="file-kept",
    severity="note",
    summary="init left an existing file unchanged: one that the recipe does not need, or an earlier recipe.",
    why="Projects often have an environment.yml of their own.",
    fix="Pass --force to overwrite it.",
)

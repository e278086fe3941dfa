"""What `init` could not settle by itself."""

from forgeline.findings import Rule

UNMAPPED_DEPENDENCY = Rule(
    name="unmapped-dependency",
    severity="warning",
    summary="The project uses a library whose conda-forge package is not known.",
    why="The recipe does not ask for it, so the build fails or, if the library is optional, goes without it.",
    fix="Add its package to requirements.host in the recipe.",
)

DOWNLOADS_DURING_BUILD = Rule(
    name="downloads-during-build",
    severity="warning",
    summary="The project fetches other code while it is built.",
    why="That code is outside the recipe's pins and checksums, and what it installs lands in your package.",
    fix="Add its package to requirements.host, and have the project find that first.",
)

NO_INSTALL_RULES = Rule(
    name="no-install-rules",
    severity="warning",
    summary="The project has no install() call.",
    why="A package holds what `cmake --install` installs. With no rules it is empty, and its test fails.",
    fix="Add install(TARGETS ...) for libraries and programs, and install(DIRECTORY ...) for headers.",
)

FIXED_ARCHITECTURES = Rule(
    name="fixed-architectures",
    severity="warning",
    summary="The project overrides the recipe's GPU architectures with a list that will not do.",
    why="No one list suits every toolkit, and `native` means the GPU of the machine that builds the package.",
    fix="Set the list only inside if(NOT DEFINED CMAKE_CUDA_ARCHITECTURES), before project().",
)

AXIS_NOT_FOUND = Rule(
    name="axis-not-found",
    severity="warning",
    summary="--cuda or --blas was given, but the project does not seem to offer that choice.",
    why="The matrix has the axis as asked. If the project ignores it, the variants hold the same code.",
    fix="If an option turns it on, name that with -D NAME=VALUE. Otherwise leave the flag out.",
)

UNKNOWN_SETTING = Rule(
    name="unknown-setting",
    severity="warning",
    summary="-D names a setting that the project never mentions, and that is close to one of its options.",
    why="CMake takes any name, so a misspelt one builds the project with that option's default.",
    fix="Correct the name, and run init again with --force.",
)

OPTIONAL_FEATURE = Rule(
    name="optional-feature",
    severity="note",
    summary="An option that is off would bring in more libraries.",
    why="The recipe builds the project with its defaults, and holds only the libraries that those need.",
    fix="To package the feature, pass -D OPTION=ON to init.",
)

INCOMPLETE_METADATA = Rule(
    name="incomplete-metadata",
    severity="note",
    summary="The project does not state its version, description, home page or licence.",
    why="The package builds without them, but conda-forge asks for all four, and for maintainers.",
    fix="Fill them in in the recipe.",
)

FILE_KEPT = Rule(
    name="file-kept",
    severity="note",
    summary="init left a file as it was: one that the recipe works without, or an earlier recipe.",
    why="Projects often have an environment.yml of their own.",
    fix="Pass --force to overwrite it.",
)

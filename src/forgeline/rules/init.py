"""Rules that `forgeline init` reports: what needs the user's attention in a generated feedstock."""

from forgeline.findings import Rule

UNMAPPED_DEPENDENCY = Rule(
    name="unmapped-dependency",
    severity="warning",
    summary="The project uses a library whose conda-forge package is not known.",
    why="The recipe does not require it, so the build fails or, if the library is optional, leaves it out.",
    fix="Add its package to requirements.host in the recipe.",
)

NOT_CONFIGURED = Rule(
    name="not-configured",
    severity="note",
    summary="The project's build files were read, but its build system was not run.",
    why=(
        "Only the build system knows what a project computes. The recipe may lack a dependency or the right "
        "version, and does not test what is installed. This is a warning if the project failed to configure."
    ),
    fix="Run init with --update and without --no-configure.",
)

VARIANT_DROPPED = Rule(
    name="variant-dropped",
    severity="warning",
    summary="A variant was left out, since it does not configure or its requirements do not solve.",
    why="It could not be built. Its machines get another variant, or none.",
    fix="If you need it, fix the cause and run init with --update.",
)

DOWNLOADS_DURING_BUILD = Rule(
    name="downloads-during-build",
    severity="warning",
    summary="The project downloads other code during the build, and init could not put that into the recipe.",
    why="That code is not covered by the recipe's pins and checksums, and `build --isolate` has no network.",
    fix="Add its package to requirements.host and have the project find that first, or add it as a source.",
)

DOWNLOAD_REPLACED = Rule(
    name="download-replaced",
    severity="note",
    summary="A download of the project became a conda-forge package, or a pinned source of the recipe.",
    why="The build then needs no network, and gets the same code each time.",
    fix="If a source's code ends up in the package, add its licence to about.license_file.",
)

EMPTY_SUBMODULE = Rule(
    name="empty-submodule",
    severity="warning",
    summary="A git submodule of the project has not been checked out.",
    why="The build gets the folder as it is, and init cannot see what the submodule's code needs.",
    fix="Run `git submodule update --init --recursive`, then init with --update.",
)

NO_INSTALL_RULES = Rule(
    name="no-install-rules",
    severity="warning",
    summary="The project installs no library, program or header.",
    why="The build script then copies what the project builds into the package, which is a guess.",
    fix="Check the end of recipe/build.sh, or give the project install rules and run init with --update.",
)

CHECK_BUILD_SCRIPT = Rule(
    name="check-build-script",
    severity="warning",
    summary="The build script of a Makefile or Autotools project has lines that may need filling in.",
    why="These build systems cannot be asked what their settings mean, so init goes by their names.",
    fix="Read the lines marked FILL IN in recipe/build.sh.",
)

FIXED_ARCHITECTURES = Rule(
    name="fixed-architectures",
    severity="warning",
    summary="The project hard-codes GPU architectures, or asks for `native`.",
    why=(
        "No single list works with every toolkit, and `native` means the build machine's GPU. This is a note "
        "where the build script can override the list."
    ),
    fix="Take the list from CUDAARCHS. In CMake, set a default if(NOT DEFINED CMAKE_CUDA_ARCHITECTURES).",
)

AXIS_NOT_FOUND = Rule(
    name="axis-not-found",
    severity="warning",
    summary="--cuda, --blas or --python was given, but the project does not seem to offer that choice.",
    why=(
        "A CUDA or BLAS axis is added as requested. If the project ignores it, the variants contain the "
        "same code."
    ),
    fix="If an option enables it, set that option with -D NAME=VALUE. Otherwise leave the flag out.",
)

UNKNOWN_SETTING = Rule(
    name="unknown-setting",
    severity="warning",
    summary="-D names a setting that the project never mentions, and that is close to one of its options.",
    why="CMake and make accept any name, so a misspelt one builds the project with that option's default.",
    fix="Correct the name, and run init again with --force.",
)

OPTIONAL_FEATURE = Rule(
    name="optional-feature",
    severity="note",
    summary="An option that is off would add dependencies if it were on.",
    why="The recipe builds the project with its defaults, and requires only the libraries that those need.",
    fix="To package the feature, pass -D OPTION=ON to init.",
)

PROJECT_TESTS = Rule(
    name="project-tests",
    severity="note",
    summary="The project has a test suite, which the package does not run.",
    why="The generated tests show that the package loads and links. Only the project's own launch kernels.",
    fix="Run init with --update --project-tests.",
)

GUESSED_METADATA = Rule(
    name="guessed-metadata",
    severity="note",
    summary="The project does not state its name, version or licence, so init inferred it.",
    why="A git tag may be older than the code, and a licence is recognised only by a few of its phrases.",
    fix="Check that in the recipe, and correct it there.",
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

UPDATE_CONFLICT = Rule(
    name="update-conflict",
    severity="error",
    summary="`init --update` would change lines that you have edited too.",
    why="It cannot keep both, so it writes nothing.",
    fix="Make the lines read as init would write them, or as it wrote them before, and update again.",
)

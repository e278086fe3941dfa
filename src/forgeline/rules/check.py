"""Rules that `forgeline check` reports: problems in recipes and variant files, found before compiling."""

from forgeline.findings import Rule

UNSOLVABLE = Rule(
    name="unsolvable",
    severity="error",
    summary="A variant's build, host, run or test environment cannot be solved.",
    why=(
        "A pinned version does not exist, or two requirements conflict, often through run_exports. The "
        "builders stop at the first such variant, and solve a run or test environment only after compiling."
    ),
    fix="Change the pin or the requirement, or skip this variant.",
)

MISSING_CHANNEL = Rule(
    name="missing-channel",
    severity="error",
    summary="A channel in a variant's `channel_sources` does not exist.",
    why="None of that variant's environments can be solved. Variants with other channels are still checked.",
    fix="Correct the channel's name or, if it is private, your credentials.",
)

UNREADABLE_DEPENDENCY = Rule(
    name="unreadable-dependency",
    severity="error",
    summary="A package that a variant is built with is in its channel's index, but cannot be read.",
    why="Its run_exports are unknown, and a builder could not install it. Other variants are still checked.",
    fix="Pin another build of it, or have the channel repaired.",
)

MACHINE_UNSUITED = Rule(
    name="machine-unsuited",
    severity="warning",
    summary="An environment needs a kernel, glibc, processor or GPU that this machine does not offer.",
    why=(
        "It is solved for a machine that does, and the build is not blocked. But the builder is likely to "
        "fail when it installs that environment. It is a note for a package that has no tests to install."
    ),
    fix="Build on such a machine, or set the CONDA_OVERRIDE_* variable of that virtual package.",
)

STAGING_KEY_LOST = Rule(
    name="staging-key-lost",
    severity="error",
    summary="Only a staging output uses a variant key, and the rattler-build in use loses such keys.",
    why=(
        "Before 0.64, it leaves them out of the hash of the packages that inherit from the staging output, "
        "and silently builds only one of their variants. In an inline script, `${{ key }}` becomes empty."
    ),
    fix=(
        "List the keys under build.variant.use_keys of each inheriting output; or under ignore_keys, if one "
        "build serves every value. Or name rattler-build 0.64 or newer in FORGELINE_RATTLER_BUILD."
    ),
)

STAGING_EXPORTS_LOST = Rule(
    name="staging-exports-lost",
    severity="warning",
    summary="A noarch package is the first to inherit from a staging output, and a compiled one follows.",
    why=(
        "rattler-build applies the staging output's run_exports once, as for the first package. The later "
        "ones then lack their dependencies on the libraries that they link."
    ),
    fix="Have a package that is not noarch built first, or repeat the requirements in the compiled package.",
)

OUTPUTS_CONFLICT = Rule(
    name="outputs-conflict",
    severity="error",
    summary=(
        "No variant of an add-on can be installed together with some variant of the package that it extends."
    ),
    why=(
        "Each of them builds and passes its tests alone. A user who asks for both gets a conflict, or has "
        "the GPU build silently replaced by another."
    ),
    fix="Update the two recipes' pins together, or add a compatible variant of the add-on.",
)

WRONG_MPI = Rule(
    name="wrong-mpi",
    severity="warning",
    summary="A variant is named after one MPI, or none, and its environment is solved with another.",
    why=(
        "A dependency has builds for several implementations, and nothing asks for the right one. Users who "
        "choose this variant for their cluster's MPI get a library that is linked to the other."
    ),
    fix="Ask for the matching build of each dependency that uses MPI, in host and in run.",
)

HOST_COMPILER_TOO_NEW = Rule(
    name="host-compiler-too-new",
    severity="error",
    summary="nvcc is paired with a newer GCC or clang than its toolkit accepts.",
    why=(
        'nvcc stops at the first .cu file with "unsupported GNU version". A recipe that only links CUDA '
        "libraries, or compiles its CUDA code with NVRTC or clang, may use any compiler. It is a warning for "
        "clang where no script names nvcc."
    ),
    fix="Zip the compiler's version with cuda_compiler_version, and lower it in that row.",
)

GLIBC_TOO_OLD = Rule(
    name="glibc-too-old",
    severity="error",
    summary="The sysroot is older than the CUDA toolkit needs.",
    why=(
        "CUDA 13 is built against glibc 2.28. With an older sysroot the link fails, or the package claims to "
        "run on systems where its libraries cannot load."
    ),
    fix="Zip c_stdlib_version with cuda_compiler_version, and raise it in that row.",
)

NO_CUDA_VARIANT = Rule(
    name="no-cuda-variant",
    severity="warning",
    summary="A recipe supports CUDA, but none of its variants uses it.",
    why=(
        "A skip condition names a CUDA version that is no longer pinned, or no CUDA version is pinned. Every "
        "remaining job passes, and the GPU builds just stop appearing. It is an error if no job is left."
    ),
    fix="Make the skip conditions and the values of cuda_compiler_version agree.",
)

FILENAME_COLLISION = Rule(
    name="filename-collision",
    severity="error",
    summary="Different builds have the same file name.",
    why=(
        "A channel keeps one file of each name, so all of these builds but one are lost, and the builders do "
        "not say so. It is a warning where nothing shows that their contents or dependencies differ."
    ),
    fix="Put the hash into the build string: ${{ hash }} in recipe.yaml, {{ PKG_HASH }} in meta.yaml.",
)

ZIP_LENGTH = Rule(
    name="zip-length",
    severity="error",
    summary="Keys that are zipped together have different numbers of values.",
    why=(
        "A zip group is a table with one column for each key. Overriding one of its keys, or a selector that "
        "drops a value from only one, leaves rows incomplete, and no matrix can be made."
    ),
    fix="Restate every key of the group in one file, with one value for each row.",
)

DUPLICATE_KEY = Rule(
    name="duplicate-key",
    severity="error",
    summary="A variant file sets one key twice for the same platform.",
    why=(
        "The values are not merged: conda-build silently keeps the last. It is a warning where both are "
        "equal, or no variant takes that key from the file."
    ),
    fix="Merge the two entries, or give them selectors that exclude each other.",
)

UNUSED_KEY = Rule(
    name="unused-key",
    severity="warning",
    summary="A key in the feedstock's own variant file is used by no recipe.",
    why="The builders silently ignore it, so a misspelt pin leaves its package unpinned.",
    fix="Remove the key, or name its package in the host requirements.",
)

KEY_NOT_EXPORTED = Rule(
    name="key-not-exported",
    severity="error",
    summary="A build script reads a variant key that the builder does not detect as used.",
    why=(
        "rattler-build exports only the keys that the recipe itself uses, so the variable is empty. "
        "conda-build exports them all, but builds just the first value of a key that it has not seen in use. "
        "It is a warning with conda-build, and where the script has a default or may not reach that line."
    ),
    fix="List the key under build.variant.use_keys in recipe.yaml, or build.force_use_keys in meta.yaml.",
)

FLOW_LIST_SELECTOR = Rule(
    name="flow-list-selector",
    severity="warning",
    summary="A line of a variant file ends in `[a, b]`, which conda-build reads as a selector.",
    why=(
        "forgeline and rattler-build read it as a list. conda-build and conda-smithy silently drop the "
        "values, and so render a different matrix. It is an error in the variant file of a meta.yaml."
    ),
    fix="Write the list with one item per line, each after a `- `.",
)

IGNORED_VARIANT_FILE = Rule(
    name="ignored-variant-file",
    severity="warning",
    summary="A variant file has no effect on the feedstock's CI jobs.",
    why=(
        "conda-smithy reads only conda_build_config.yaml beside the recipe, or variants.yaml beside a "
        "recipe.yaml, and only when it rerenders. It silently ignores any other file, and CI builds what "
        ".ci_support says, whatever the variant file says by now."
    ),
    fix="Move the file into the recipe's folder as conda_build_config.yaml, or link to it from there.",
)

RECIPES_DIFFER = Rule(
    name="recipes-differ",
    severity="warning",
    summary="A folder's recipe.yaml and meta.yaml disagree on the variants or their dependencies.",
    why="What a user gets then depends on which builder made the package.",
    fix="Make the same change in both. `forgeline diff meta.yaml recipe.yaml` shows every difference.",
)

SMITHY_LINT = Rule(
    name="smithy-lint",
    severity="error",
    summary="conda-smithy's linter rejects the recipe. Reported under `check --smithy`.",
    why="conda-forge runs the same linter on every pull request, and fails it for this.",
    fix="Make the change that conda-smithy's message asks for.",
)

SMITHY_HINT = Rule(
    name="smithy-hint",
    severity="note",
    summary="conda-smithy's linter has a suggestion. Reported under `check --smithy`.",
    why="conda-forge shows it on every pull request, but accepts the recipe.",
    fix="Consider the change that conda-smithy suggests.",
)

"""Rules that `forgeline nvcc` reports: flags and GPU architectures that a toolkit's nvcc rejects."""

from forgeline.findings import Rule

UNSUPPORTED_ARCH = Rule(
    name="unsupported-arch",
    severity="error",
    summary="The toolkit cannot compile for a requested GPU architecture.",
    why=(
        "Each major toolkit drops old architectures (12 dropped sm_35 and sm_37, 13 everything below sm_75) "
        'and supports none newer than itself. nvcc stops with "Unsupported gpu architecture".'
    ),
    fix="Give each toolkit its own architecture list; `forgeline nvcc --cuda X.Y` prints one.",
)

UNKNOWN_TOOLKIT = Rule(
    name="unknown-toolkit",
    severity="note",
    summary="A CUDA version is not in forgeline's table of toolkits.",
    why=(
        "Its compilers, architectures and options are not known, so only what an earlier toolkit had already "
        "dropped is reported."
    ),
    fix="Check the version's spelling, or update forgeline.",
)

UNKNOWN_OPTION = Rule(
    name="unknown-option",
    severity="error",
    summary="nvcc is given an option that it has never had.",
    why=(
        "It is misspelt or meant for the host compiler. nvcc does not forward unknown options unless it is "
        "told to."
    ),
    fix="Correct the spelling, or pass the option with -Xcompiler or -Xlinker.",
)

UNSUPPORTED_OPTION = Rule(
    name="unsupported-option",
    severity="error",
    summary="An nvcc option was removed before this toolkit, or added after it.",
    why=(
        'nvcc stops with "Unknown option". Old project files often carry options that were removed long ago.'
    ),
    fix="Leave the option out for this toolkit.",
)

DEPRECATED_OPTION = Rule(
    name="deprecated-option",
    severity="warning",
    summary="An nvcc option is still accepted, but no longer does anything.",
    why="nvcc warns about it for every file, and a later toolkit will reject it.",
    fix="Leave the option out.",
)

BAD_OPTION_VALUE = Rule(
    name="bad-option-value",
    severity="error",
    summary="An nvcc option lacks its value, or has one that this toolkit rejects.",
    why="nvcc accepts fewer values than GCC: there is no -Os, no -std=gnu++17 and no -rdc=1.",
    fix="Use one of the values that `nvcc --help` lists.",
)

CONFLICTING_OPTIONS = Rule(
    name="conflicting-options",
    severity="warning",
    summary="One nvcc option overrides or conflicts with another.",
    why=(
        "If an option is given twice, nvcc keeps the last value, so a second -arch replaces the first "
        "instead of adding to it. It is an error where nvcc rejects the combination."
    ),
    fix="Keep one of them.",
)

BREAKS_COMPILE = Rule(
    name="breaks-compile",
    severity="error",
    summary="An option passes `nvcc --dryrun` and fails a real compile on Linux.",
    why=(
        "nvcc forwards such options without checking them. MSVC's flags, for example, reach GCC, which reads "
        "them as the names of missing files."
    ),
    fix="Use the Linux equivalent, or leave the option out.",
)

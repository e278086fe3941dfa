"""What a toolkit's nvcc accepts."""

from forgeline.findings import Rule

UNSUPPORTED_ARCH = Rule(
    name="unsupported-arch",
    severity="error",
    summary="A GPU architecture is named that the toolkit cannot compile for.",
    why=(
        "Each major toolkit drops old architectures (12 dropped sm_35 and sm_37, 13 everything below sm_75) "
        'and knows none newer than itself. nvcc stops with "Unsupported gpu architecture".'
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
    why="It is misspelt or meant for the host compiler. nvcc passes nothing on unless it is told to.",
    fix="Correct the spelling, or pass the option with -Xcompiler or -Xlinker.",
)

UNSUPPORTED_OPTION = Rule(
    name="unsupported-option",
    severity="error",
    summary="An nvcc option was removed before this toolkit, or added after it.",
    why='nvcc stops with "Unknown option". Old project files often carry options that are long gone.',
    fix="Leave the option out for this toolkit.",
)

DEPRECATED_OPTION = Rule(
    name="deprecated-option",
    severity="warning",
    summary="An nvcc option is still accepted, but no longer does anything.",
    why="nvcc warns of it for every file, and a later toolkit will refuse it.",
    fix="Leave the option out.",
)

BAD_OPTION_VALUE = Rule(
    name="bad-option-value",
    severity="error",
    summary="An nvcc option lacks its value, or has one that this toolkit refuses.",
    why="nvcc takes fewer spellings than GCC: there is no -Os, no -std=gnu++17 and no -rdc=1.",
    fix="Use one of the values that `nvcc --help` lists.",
)

CONFLICTING_OPTIONS = Rule(
    name="conflicting-options",
    severity="warning",
    summary="One nvcc option undoes another.",
    why=(
        "Of two values for one option nvcc keeps the last, so a second -arch replaces the first instead of "
        "adding to it. It is an error where nvcc refuses the pair."
    ),
    fix="Keep one of them.",
)

BREAKS_COMPILE = Rule(
    name="breaks-compile",
    severity="error",
    summary="An option passes `nvcc --dryrun` and fails a real compile on Linux.",
    why="nvcc hands such options on unread. MSVC's flags, for one, reach GCC as the names of missing files.",
    fix="Use the Linux equivalent, or leave the option out.",
)

"""What a toolkit's nvcc accepts."""

from forgeline.findings import Rule

UNSUPPORTED_ARCH = Rule(
    name="unsupported-arch",
    severity="error",
    summary="A GPU architecture is named that the toolkit cannot compile for.",
    why=(
        "Each major toolkit drops old architectures (12 dropped sm_35 and sm_37, 13 everything below sm_75) and "
        'knows none newer than itself. nvcc stops with "Unsupported gpu architecture".'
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

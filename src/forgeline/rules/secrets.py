"""The rule about secrets that `forgeline build` reports."""

from forgeline.findings import Rule

SECRET_IN_PACKAGE = Rule(
    name="secret-in-package",
    severity="error",
    summary="A package holds a token or password that the build had access to.",
    why="Anyone who can download the package could read it, so the package is not added to the channel.",
    fix=(
        "Keep the value out of the files that the build installs, and read it at run time instead. If it is "
        "not a secret, ignore this rule in forgeline.toml."
    ),
)

"""Defines `Call`: a CMake command with its arguments expanded, as it would run at configure time."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

from forgeline.findings import Finding, Rule, Severity
from forgeline.util.files import display_path


@dataclass(frozen=True, kw_only=True)
class Call:
    name: str
    arguments: tuple[str, ...]
    certain: bool
    """False under a condition that only running CMake could decide."""
    folder: Path
    """CMAKE_CURRENT_SOURCE_DIR."""
    file: Path
    line: int
    settings: Mapping[str, str]
    """The values of `interpreter.RECORDED_VARIABLES` at the time of the call."""

    def after(self, keyword: str) -> str | None:
        """Return the argument that follows a keyword."""
        return next((value for word, value in pairwise(self.arguments) if word == keyword), None)

    def finding(
        self, rule: Rule, message: str, *, fix: str | None = None, severity: Severity | None = None
    ) -> Finding:
        return rule.finding(message, fix=fix, file=display_path(self.file), line=self.line, severity=severity)

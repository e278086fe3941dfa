"""Render import-report.md, which lists each setting's outcome with its file and line."""

import os
import re
from collections.abc import Iterator, Sequence
from itertools import groupby
from pathlib import Path

from forgeline.vsimport.outcomes import SettingOutcome, SettingRecord

_SECTIONS: dict[SettingOutcome, tuple[str, str]] = {
    "needs-person": ("Needs a person", "CMakeLists.txt has nothing for these. Each may matter on Linux."),
    "translated": ("Translated", "These are in CMakeLists.txt or the recipe."),
    "dropped": ("Dropped", "These are Windows only, or have no effect on the imported configurations."),
}


def render_report(entries: Sequence[SettingRecord], *, origin: Path, root: Path) -> str:
    lines = [f"# Import of {_escape_markdown(origin.name)}", ""]
    for outcome, (title, meaning) in _SECTIONS.items():
        matching = [entry for entry in entries if entry.outcome == outcome]
        lines += [f"## {title} ({len(matching)})", "", meaning if matching else "Nothing.", ""]
        if matching:
            lines += [
                "| Place | Setting | Value | Outcome |",
                "|---|---|---|---|",
                *_render_rows(matching, root),
                "",
            ]
    return "\n".join(lines)


def _render_rows(entries: list[SettingRecord], root: Path) -> Iterator[str]:
    """Yield table rows. The entries of a list that have the same outcome share one row."""
    for location, at_location in groupby(entries, key=lambda entry: entry.location):
        values: dict[tuple[str, str], list[str]] = {}
        for entry in at_location:
            values.setdefault((entry.setting, entry.detail), []).append(entry.value)
        for (setting, detail), texts in values.items():
            cells = (
                f"{os.path.relpath(location.file, root)}:{location.line}",
                setting,
                "; ".join(texts),
                detail,
            )
            yield f"| {' | '.join(map(_escape_markdown, cells))} |"


def _escape_markdown(text: str) -> str:
    """Escape project text so that Markdown shows it literally."""
    plain = "".join(character if character.isprintable() else " " for character in text)
    return re.sub(r"[`*|<\[&]|\\(?!\w)|(?<![^\W_])_(?=\w*_\b)", r"\\\g<0>", plain)

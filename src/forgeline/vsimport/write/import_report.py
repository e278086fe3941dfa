"""import-report.md: what became of each setting, with its file and line."""

import os
import re
from collections.abc import Iterator, Sequence
from itertools import groupby
from pathlib import Path

from forgeline.vsimport.outcomes import Entry, Outcome

_SECTIONS: dict[Outcome, tuple[str, str]] = {
    "needs-person": ("Needs a person", "CMakeLists.txt has nothing for these. Each may matter on Linux."),
    "translated": ("Translated", "These are in CMakeLists.txt or the recipe."),
    "dropped": ("Dropped", "These are Windows only, or have no effect on the imported configurations."),
}


def markdown(entries: Sequence[Entry], *, origin: Path, root: Path) -> str:
    lines = [f"# Import of {_text(origin.name)}", ""]
    for outcome, (title, meaning) in _SECTIONS.items():
        own = [entry for entry in entries if entry.outcome == outcome]
        lines += [f"## {title} ({len(own)})", "", meaning if own else "Nothing.", ""]
        if own:
            lines += ["| Place | Setting | Value | Outcome |", "|---|---|---|---|", *_rows(own, root), ""]
    return "\n".join(lines)


def _rows(entries: list[Entry], root: Path) -> Iterator[str]:
    """One row for all the entries of a list that had the same outcome."""
    for place, at_place in groupby(entries, key=lambda entry: entry.place):
        values: dict[tuple[str, str], list[str]] = {}
        for entry in at_place:
            values.setdefault((entry.setting, entry.detail), []).append(entry.value)
        for (setting, detail), texts in values.items():
            cells = (f"{os.path.relpath(place.file, root)}:{place.line}", setting, "; ".join(texts), detail)
            yield f"| {' | '.join(map(_text, cells))} |"


def _text(text: str) -> str:
    """Text from a project stays text in Markdown."""
    plain = "".join(character if character.isprintable() else " " for character in text)
    return re.sub(r"[`*|<\[&]|\\(?!\w)|(?<![^\W_])_(?=\w*_\b)", r"\\\g<0>", plain)

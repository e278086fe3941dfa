"""Reduce two lists of lines to those that differ."""

from collections.abc import Sequence
from difflib import SequenceMatcher


def changed_lines(before: Sequence[str], after: Sequence[str]) -> tuple[str | None, str | None] | None:
    """The removed and the added lines, or None if there are neither."""
    edits = [
        edit
        for edit in SequenceMatcher(None, before, after, autojunk=False).get_opcodes()
        if edit[0] != "equal"
    ]
    removed = "\n".join(line for _, start, end, _, _ in edits for line in before[start:end])
    added = "\n".join(line for _, _, _, start, end in edits for line in after[start:end])
    return (removed or None, added or None) if edits else None

"""Merges two sets of changes to one text, line by line."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher


@dataclass(frozen=True)
class _Change:
    """Lines `start` to `end` of the base become `lines`."""

    start: int
    end: int
    lines: tuple[str, ...]
    is_users: bool


@dataclass(frozen=True, kw_only=True)
class Conflict:
    line: int
    """In the user's text."""
    base: Sequence[str]
    users: Sequence[str]
    new: Sequence[str]


def merge(base: str, users: str, new: str) -> tuple[str, list[Conflict]]:
    """Unlike git, this accepts changes to neighbouring lines, such as a version and its build number."""
    lines = base.splitlines()
    changes = [*_changes(lines, users, is_users=True), *_changes(lines, new, is_users=False)]
    merged: list[str] = []
    conflicts, position, growth = [], 0, 0
    for group in _overlapping(sorted(changes, key=lambda change: (change.start, change.end))):
        start, end = group[0].start, max(change.end for change in group)
        own, ours = (
            _applied(lines, start, end, [c for c in group if c.is_users == side]) for side in (True, False)
        )
        old = lines[start:end]
        if old != own != ours != old:
            conflicts.append(Conflict(line=start + growth + 1, base=old, users=own, new=ours))
        merged += [*lines[position:start], *(ours if own == old else own)]
        position, growth = end, growth + len(own) - len(old)
    return "".join(f"{line}\n" for line in (*merged, *lines[position:])), conflicts


def _changes(base: Sequence[str], text: str, *, is_users: bool) -> Iterator[_Change]:
    lines = text.splitlines()
    for kind, start, end, first, last in SequenceMatcher(None, base, lines, autojunk=False).get_opcodes():
        if kind == "replace" and end - start == last - first:
            yield from (
                _Change(start + n, start + n + 1, (lines[first + n],), is_users) for n in range(end - start)
            )
        elif kind != "equal":
            yield _Change(start, end, tuple(lines[first:last]), is_users)


def _overlapping(changes: Sequence[_Change]) -> Iterator[list[_Change]]:
    """Two insertions at one place overlap too, since their order may matter."""
    group: list[_Change] = []
    for change in changes:
        if group and not any(
            change.start < one.end or (one.start, one.end) == (change.start, change.end) for one in group
        ):
            yield group
            group = []
        group.append(change)
    if group:
        yield group


def _applied(base: Sequence[str], start: int, end: int, changes: Sequence[_Change]) -> list[str]:
    lines: list[str] = []
    for change in changes:
        lines += [*base[start : change.start], *change.lines]
        start = change.end
    return [*lines, *base[start:end]]

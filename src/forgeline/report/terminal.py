"""Fit prose and tables to a terminal's width, without breaking a word or a command."""

import re
import textwrap
from collections.abc import Iterator, Sequence
from itertools import zip_longest

from rich.cells import cell_len
from rich.text import Text

from forgeline.report.model import Table, printable

_STYLES = {"plain": "", "good": "green", "warn": "yellow", "bad": "red", "dim": "dim"}
_GAP = "  "
_COMMAND = re.compile(r"`[^`]*`|(?<=: )forgeline .*")
_UNBREAKABLE = "\0"  # printable text has none

_Cell = tuple[str, str]
"""Its text and its style."""
_Widths = dict[int, int]
"""By the index of the column."""


def wrap(text: str, width: int, indent: str = "") -> str:
    """`indent` goes before continued lines. A line that is indented is code, and stays whole."""
    lines, width = [], max(width, 1)
    for line in printable(text).split("\n"):
        if len(line) > width and not line.startswith(" "):
            joined = _COMMAND.sub(lambda command: command[0].replace(" ", _UNBREAKABLE), line)
            line = textwrap.fill(
                joined, width, subsequent_indent=indent, break_long_words=False, break_on_hyphens=False
            ).replace(_UNBREAKABLE, " ")
        lines.append(line)
    return "\n".join(lines)


def draw_table(table: Table, width: int) -> Text:
    """If one column does not fit, it goes below each row. If more do not, the table continues underneath."""
    header = [(printable(name), "bold") for name in table.columns]
    rows = [[(printable(cell.text).expandtabs(), _STYLES[cell.tone]) for cell in row] for row in table.cells]
    columns = [
        "\n".join(text for text, _ in cells) for cells in zip_longest(header, *rows, fillvalue=("", ""))
    ]
    bands, below = _arrange(
        [max(map(cell_len, text.split()), default=0) for text in columns], width, len(rows)
    )
    lines = [Text(printable(table.title), "bold")] if table.title else []
    for band in bands:
        widths = _widen(band, columns, width)
        lines += [*[Text()] * (band is not bands[0]), *_row(header, widths)]
        for row in rows:
            lines += _row(row, widths)
            if below is not None and row[below][0]:
                label = f"{_GAP}{' '.join(header[below][0].split())}: "
                text = wrap(row[below][0], width - len(label)).replace("\n", "\n" + " " * len(label))
                lines.append(Text.assemble((label, "dim"), (text, row[below][1])))
    return Text("\n").join(lines)


def _arrange(narrowest: Sequence[int], width: int, rows: int) -> tuple[list[_Widths], int | None]:
    """The columns that stand side by side, each as wide as its longest word; and the one below the rows."""
    every = dict(enumerate(narrowest))
    if len(every) < 2 or _total(every) <= width:
        return [every], None
    widest = max(range(len(every) - 1, 0, -1), key=every.__getitem__)
    if _total(rest := {index: own for index, own in every.items() if index != widest}) <= width:
        return [rest], widest
    bands, names = [{0: every.pop(0)}], {0: narrowest[0]} if rows > 1 else {}
    for index, own in every.items():
        if len(bands[-1]) > 1 and _total(bands[-1] | {index: own}) > width:
            bands.append(dict(names))
        bands[-1][index] = own
    return bands, None


def _widen(narrowest: _Widths, columns: Sequence[str], width: int) -> _Widths:
    """Whole lines where there is room. Otherwise the widest columns give way first."""
    widths = {index: max(map(cell_len, columns[index].split("\n"))) for index in narrowest}
    for _ in range(_total(widths) - width):
        if loose := [index for index in widths if widths[index] > narrowest[index]]:
            widths[max(loose, key=widths.__getitem__)] -= 1
    return widths


def _total(widths: _Widths) -> int:
    return sum(widths.values()) + len(_GAP) * (len(widths) - 1)


def _row(row: Sequence[_Cell], widths: _Widths) -> Iterator[Text]:
    cells = [(text, style, widths[index]) for index, (text, style) in enumerate(row) if index in widths]
    for parts in zip_longest(*(wrap(text, width).split("\n") for text, _, width in cells), fillvalue=""):
        line = Text()
        for part, (_, style, width) in zip(parts, cells, strict=True):
            line.append(part, style).append(" " * (width - cell_len(part)) + _GAP)
        line.rstrip()
        yield line

"""Markdown, for a comment on a pull request or the summary of a CI step."""

import re

from forgeline.findings import Finding
from forgeline.report.model import Paragraph, Report, Table, printable

MAX_COMMENT_BYTES = 65_000
"""GitHub refuses a comment of more than 65,536 characters."""

_FOLDED_LINES = 20


def render(report: Report, *, limit: int = MAX_COMMENT_BYTES, where_else: str = "the text report") -> str:
    findings = "\n".join(_finding(finding, report) for finding in report.findings)
    blocks = [
        f"## {_escaped(report.title)}",
        _escaped(report.summary),
        findings,
        *map(_section, report.sections),
    ]
    text = ""
    for block in filter(None, blocks):
        if len(whole := f"{text}{block}\n\n".encode()) > limit:
            is_divisible = not block.startswith(("<details>", "```")) and "\n```" not in block
            kept = whole[:limit].rpartition(b"\n")[0].decode() if is_divisible else text
            return f"{kept.rstrip()}\n\nThe rest is in {where_else}.\n"
        text = whole.decode()
    return text


def _finding(finding: Finding, report: Report) -> str:
    details = {
        "At": finding.place,
        report.variants_label.capitalize(): report.variants_of(finding),
        "Fix": finding.fix,
    }
    lines = [f"- **{finding.severity}** `{finding.rule}`: {_escaped(finding.message)}"]
    return "\n".join([*lines, *(f"  - {name}: {_escaped(text)}" for name, text in details.items() if text)])


def _section(section: Table | Paragraph) -> str:
    """A long one is folded."""
    body = _code(section) if isinstance(section, Paragraph) else _table(section)
    if body.count("\n") > _FOLDED_LINES:
        title = printable(section.title or "Details").replace("&", "&amp;").replace("<", "&lt;")
        return f"<details><summary>{title}</summary>\n\n{body}\n\n</details>"
    return f"### {_escaped(section.title)}\n\n{body}" if section.title else body


def _code(paragraph: Paragraph) -> str:
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", paragraph.text))])
    return f"{fence}{paragraph.language}\n{printable(paragraph.text)}\n{fence}"


def _table(table: Table) -> str:
    rows = [
        [_escaped(column) for column in table.columns],
        ["---"] * len(table.columns),
        *([_escaped(cell.text) for cell in row] for row in table.cells),
    ]
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)


def _escaped(value: str) -> str:
    """A backslash does not keep `@name` from notifying someone, nor `#1` from linking. A comment does."""
    text = re.sub(r"[\\`*_\[\]<>|#&~!$@]", r"\\\g<0>", printable(value)).replace("\n", "<br>")
    return re.sub(r"(?<=\\@)(?=\w)|(?<=\\#)(?=\d)", "<!-- -->", text)

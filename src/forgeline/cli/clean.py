"""`forgeline clean`."""

import click

from forgeline.cli._output import reporting
from forgeline.report import Cell, Report, Table
from forgeline.util.text import format_size, join_words


@click.command("clean")
@click.argument("names", metavar="[PART]...", nargs=-1)
@click.option("--all", "everything", is_flag=True, help="Delete every part.")
@reporting
def command(names: tuple[str, ...], everything: bool) -> Report:
    """Show the cache's size, and delete the named parts."""
    from forgeline.build.clean_cache import PARTS, clean
    from forgeline.util.cache import cache_root

    parts = clean(PARTS if everything else names)
    rows = [
        (p.name, format_size(p.size), PARTS[p.name], Cell("freed" if p.freed else "", "good")) for p in parts
    ]
    freed, kept = (sum(part.size for part in parts if part.freed == state) for state in (True, False))
    closing = (
        f"Freed {format_size(freed)}." if everything or names else "Name a part to free it, or pass --all."
    )
    if foreign := [str(path.relative_to(cache_root())) for p in parts for path in p.foreign]:
        closing += f"\nNot made by forgeline, so left alone: {join_words(foreign)}."
    return Report(
        title="forgeline clean",
        data={
            "cache": str(cache_root()),
            "parts": [
                {
                    "name": p.name,
                    "path": str(p.path),
                    "bytes": p.size,
                    "freed": p.freed,
                    "foreign": list(map(str, p.foreign)),
                }
                for p in parts
            ],
        },
        sections=[Table(columns=("Part", "Size", "Holds", ""), rows=rows)] if rows else [],
        summary=f"{cache_root()} holds {format_size(kept)}. {closing}",
    )

"""Table cells that several commands share."""

from forgeline.report import Cell


def tests_cell(status: str, skipped: int) -> Cell:
    """A skipped test never reads as a passed one."""
    if status == "passed":
        return Cell(f"passed, {skipped} skipped", "warn") if skipped else Cell(status, "good")
    return Cell(status, "bad" if status == "failed" else "warn")

"""Small turns of phrase that several commands share."""

from forgeline.report import Cell


def counted(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"


def duration(seconds: float) -> str:
    minutes, rest = divmod(round(seconds), 60)
    return f"{minutes}m{rest:02}s" if minutes else f"{rest}s"


def tests_cell(status: str, skipped: int) -> Cell:
    """A skipped test never reads as a passed one."""
    if status == "passed":
        return Cell(f"passed, {skipped} skipped", "warn") if skipped else Cell(status, "good")
    return Cell(status, "bad" if status == "failed" else "warn")


def size(number: int) -> str:
    return f"{number / 1e9:.1f} GB" if number >= 1e9 else f"{number / 1e6:.1f} MB"

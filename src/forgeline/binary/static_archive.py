"""Read static archives (`ar` files): where their members are, and which processors those are for."""

import re
from collections.abc import Iterator
from itertools import islice

from forgeline.binary import elf_records
from forgeline.binary.bounded_reader import BoundedReader, Span
from forgeline.binary.errors import MalformedError

MAGIC = b"!<arch>\n"

_HEADER = re.compile(rb".{48}(\d+) *`\n", re.DOTALL)
_HEADER_BYTES = 60
_MEMBERS_READ = 32


def members(source: BoundedReader) -> Iterator[Span]:
    """The contents of each member. Raises `MalformedError` at an invalid header."""
    start = len(MAGIC)
    while start < source.size:
        what = f"the archive member at byte {start:,}"
        header = _HEADER.fullmatch(source.read(start, _HEADER_BYTES, what))
        if not header:
            raise MalformedError(f"{what} has no valid header")
        member = source.span(start + _HEADER_BYTES, int(header[1]), what)
        yield member
        start = member.end + member.end % 2


def validate(source: BoundedReader) -> None:
    for _ in members(source):
        pass


def member_machines(source: BoundedReader) -> tuple[str, ...]:
    """The `e_machine` of the ELF files among its first members."""
    machines: dict[str, None] = {}
    for member in islice(members(source), _MEMBERS_READ):
        head = source.peek(member.start, 20)
        if head.startswith(elf_records.MAGIC) and len(head) == 20:
            number = int.from_bytes(head[18:], "big" if head[5] == 2 else "little")
            machines[elf_records.machine_name(number)] = None
    return tuple(machines)

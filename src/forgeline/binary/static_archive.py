"""Find out which processors the objects in a static archive are for."""

from forgeline.binary.bounded_reader import BoundedReader
from forgeline.binary.elf_records import MAGIC, machine_name

_FIRST_MEMBER = 8
_HEADER_BYTES = 60
_MEMBERS_READ = 32


def member_machines(source: BoundedReader) -> tuple[str, ...]:
    """The `e_machine` of the ELF files among its first members."""
    machines: dict[str, None] = {}
    start = _FIRST_MEMBER
    for _ in range(_MEMBERS_READ):
        data = source.peek(start, _HEADER_BYTES + 20)
        size, head = data[48:58].strip(), data[_HEADER_BYTES:]
        if not size.isdigit():
            break
        if head.startswith(MAGIC) and len(head) == 20:
            number = int.from_bytes(head[18:], "big" if head[5] == 2 else "little")
            machines[machine_name(number)] = None
        start += _HEADER_BYTES + int(size) + int(size) % 2
    return tuple(machines)

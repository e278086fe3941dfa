"""Find out which processors the objects in a static archive are for."""

from elftools.elf.enums import ENUM_E_MACHINE

from forgeline.binary.bounded_reader import BoundedReader

_FIRST_MEMBER = 8
_HEADER_BYTES = 60
_MEMBERS_READ = 32
_MACHINES = {number: name for name, number in ENUM_E_MACHINE.items() if isinstance(number, int)}


def member_machines(source: BoundedReader) -> tuple[str, ...]:
    """The `e_machine` of the ELF files among its first members."""
    machines: dict[str, None] = {}
    start = _FIRST_MEMBER
    for _ in range(_MEMBERS_READ):
        data = source.peek(start, _HEADER_BYTES + 20)
        size, head = data[48:58].strip(), data[_HEADER_BYTES:]
        if not size.isdigit():
            break
        if head.startswith(b"\x7fELF") and len(head) == 20:
            number = int.from_bytes(head[18:], "big" if head[5] == 2 else "little")
            machines[_MACHINES.get(number, str(number))] = None
        start += _HEADER_BYTES + int(size) + int(size) % 2
    return tuple(machines)

"""Find out which processor instructions a binary needs."""

from dataclasses import dataclass

from forgeline.binary.bounded_reader import BoundedReader
from forgeline.binary.layout import BinaryLayout


@dataclass(frozen=True, kw_only=True)
class CpuCode:
    required_level: int = 1
    """The x86-64 microarchitecture level, 1 to 4, that it needs and does not check for at run time."""


def read_cpu_code(source: BoundedReader, layout: BinaryLayout) -> CpuCode:
    return CpuCode()

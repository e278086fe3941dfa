"""Describe binaries in messages."""

from collections.abc import Iterable, Sequence

from forgeline.binary import Binary
from forgeline.binary.gpu_model import GpuUnit
from forgeline.cuda import Arch
from forgeline.util.text import join_words


def paths_of(binaries: Iterable[Binary]) -> str:
    return join_words(binary.path for binary in binaries)


def code_of(binary: Binary) -> str:
    """`lib/libk.so holds sm_70, sm_80 and no PTX`."""
    return f"{binary.path} holds {_archs(binary.archs)}"


def code_of_unit(unit: GpuUnit) -> str:
    """`sm_70, sm_80 and no PTX`."""
    return _archs(sorted({image.arch for image in unit.images | unit.linked}))


def _archs(archs: Sequence[Arch]) -> str:
    sass, ptx = ([str(arch) for arch in archs if arch.kind == kind] for kind in ("sass", "ptx"))
    return join_words([*sass, *(ptx or ["no PTX"])], limit=30)

"""The table of GPUs: names and compute capabilities. Add a new GPU here, and in `gpu_names.py`."""

import difflib
import re
from collections.abc import Iterable
from dataclasses import dataclass

from forgeline.cuda.archs import is_jetson
from forgeline.cuda.gpu_names import capability_of
from forgeline.cuda.versions import Version
from forgeline.errors import InputError


@dataclass(frozen=True, kw_only=True)
class Gpu:
    """All GPUs of one compute capability, under the name of the best known."""

    name: str
    capability: Version
    aliases: tuple[str, ...] = ()

    def __str__(self) -> str:
        return self.name if self.name == str(self.capability) else f"{self.name} ({self.capability})"

    @property
    def is_jetson(self) -> bool:
        return is_jetson(self.capability)

    @property
    def is_mainstream(self) -> bool:
        """A card for a desktop or a data centre, rather than part of an Arm system on a chip."""
        return not self.is_jetson and self.capability != _DGX_SPARK

    def is_usual_on(self, platform: str) -> bool:
        """Whether machines of a conda platform come with it."""
        if platform == "linux-aarch64":
            return self.capability in _WITH_GRACE or (not self.is_mainstream and self.capability.major > 3)
        return self.is_mainstream


_WITH_GRACE = (Version(9, 0), Version(10, 0), Version(10, 3))
_DGX_SPARK = Version(12, 1)

_NAMES = {
    "3.0": ("K10", "GTX 680"),
    "3.2": ("Jetson TK1",),
    "3.5": ("K40", "K20", "GTX 780"),
    "3.7": ("K80",),
    "5.0": ("GTX 750", "M10"),
    "5.2": ("GTX 900", "GTX 960", "GTX 970", "GTX 980", "M40", "M60"),
    "5.3": ("Jetson Nano", "Jetson TX1"),
    "6.0": ("P100",),
    "6.1": ("GTX 10", "P4", "P40"),
    "6.2": ("Jetson TX2",),
    "7.0": ("V100", "Titan V"),
    "7.2": ("Jetson Xavier",),
    "7.5": ("T4", "RTX 20", "GTX 16"),
    "8.0": ("A100", "A30"),
    "8.6": ("RTX 30", "A10", "A10G", "A40", "RTX A6000"),
    "8.7": ("Jetson Orin",),
    "8.9": ("L4", "RTX 40", "L40", "L40S"),
    "9.0": ("H100", "H200", "GH200"),
    "10.0": ("B200", "GB200"),
    "10.3": ("B300", "GB300"),
    "11.0": ("Jetson Thor",),
    "12.0": ("RTX 50", "RTX PRO 6000"),
    "12.1": ("DGX Spark", "GB10"),
}

GPUS = tuple(
    Gpu(name=name, capability=Version.parse(capability), aliases=tuple(aliases))
    for capability, (name, *aliases) in _NAMES.items()
)
"""One GPU per compute capability, oldest first."""


def find_gpu(text: str) -> Gpu:
    """The GPU meant by `9.0`, `90`, `sm_90`, `H100` or a name that nvidia-smi prints.

    A capability need not be a known one.
    """
    key = _key(text)
    if match := re.fullmatch(r"(?:sm)?([1-9]\d?)\.?(\d)", key, re.ASCII):
        capability = Version(int(match[1]), int(match[2]))
        unnamed = Gpu(name=str(capability), capability=capability)
        return next((gpu for gpu in GPUS if gpu.capability == capability), unnamed)
    named = {_key(name): (name, gpu) for gpu in GPUS for name in (gpu.name, *gpu.aliases)}
    if key not in named and (product := capability_of(text)):
        return find_gpu(product)
    series = re.sub(r"^([gr]tx\d\d)[3-9]0(ti|super)*$", r"\1", key)
    if found := named.get(key) or named.get(series):
        return found[1]
    hint = "".join(f"Did you mean {named[near][0]}? " for near in difflib.get_close_matches(key, named, n=1))
    fix = f"{hint}Give a compute capability such as 8.6, or a name such as V100 or RTX 4090."
    raise InputError(f"{text!r} is not a known GPU", fix=fix)


def find_gpus(lists: Iterable[str]) -> tuple[Gpu, ...]:
    """The GPUs in comma-separated lists, such as the values of a repeated option, oldest first."""
    gpus = {find_gpu(name) for names in lists for name in names.split(",") if name.strip()}
    return tuple(sorted(gpus, key=lambda gpu: gpu.capability))


def _key(name: str) -> str:
    return re.sub(r"nvidia|geforce|tesla|[\s_-]", "", name.lower())

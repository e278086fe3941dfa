"""GPU architectures (`sm_90`, `compute_75`), and which GPUs can run code compiled for them."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Literal, get_args

from forgeline.cuda.versions import Version
from forgeline.errors import InputError

_NAME = re.compile(r"(sm|compute)_([1-9]\d{1,2})([af]?)", re.ASCII)

# Tegra chips. Their numbers lie between those of desktop GPUs, but they are another product line.
_JETSON = frozenset({32, 53, 62, 72, 87, 88, 101, 110})


def is_jetson(capability: Version) -> bool:
    return capability.major * 10 + capability.minor in _JETSON


@dataclass(frozen=True, kw_only=True, order=True)
class Arch:
    """One target: `sm_90a` is machine code (SASS), `compute_90` is PTX. They sort from old to new."""

    number: int
    suffix: str = ""
    """`a` for exactly this GPU, `f` for its family, or nothing."""
    kind: Literal["sass", "ptx"] = "sass"

    @classmethod
    def parse(cls, name: str) -> "Arch":
        match = _NAME.fullmatch(name)
        if not match:
            fix = "Write sm_NN for machine code or compute_NN for PTX, such as sm_90a or compute_75."
            raise InputError(f"{name!r} is not a GPU architecture", fix=fix)
        return cls(number=int(match[2]), suffix=match[3], kind="sass" if match[1] == "sm" else "ptx")

    @classmethod
    def of(cls, capability: Version) -> "Arch":
        """The plain machine code of a GPU."""
        return cls(number=capability.major * 10 + capability.minor)

    def __str__(self) -> str:
        return f"{'sm' if self.kind == 'sass' else 'compute'}_{self.label}"

    @property
    def label(self) -> str:
        """The name without its prefix: `90a`."""
        return f"{self.number}{self.suffix}"

    @property
    def capability(self) -> Version:
        return Version(*divmod(self.number, 10))

    @property
    def sass(self) -> "Arch":
        return replace(self, kind="sass")

    @property
    def ptx(self) -> "Arch":
        return replace(self, kind="ptx")

    @property
    def plain(self) -> "Arch":
        return replace(self, suffix="")

    @property
    def is_forward_compatible(self) -> bool:
        """Only plain PTX can serve GPU generations that are yet to come."""
        return self.kind == "ptx" and not self.suffix

    def runs_on(self, gpu: Version) -> bool:
        """Whether a GPU of this compute capability can load the code, given a driver that is new enough."""
        same_line = is_jetson(gpu) == is_jetson(self.capability)
        return self.may_run_on(gpu) and (same_line or self.is_forward_compatible)

    def may_run_on(self, gpu: Version) -> bool:
        """Like `runs_on`, but also true of desktop code on a Jetson or the reverse, which is not assured."""
        own = self.capability
        if self.suffix == "a":
            return gpu == own
        if self.is_forward_compatible:
            return gpu >= own
        same_family = self.suffix != "f" or is_jetson(gpu) == is_jetson(own)
        return gpu.major == own.major and gpu >= own and same_family


Verdict = Literal["native", "jit", "none"]


def verdict(code: Iterable[Arch], gpu: Version) -> Verdict:
    """How this SASS and PTX runs on a GPU of this compute capability, given a driver that is new enough."""
    kinds = {arch.kind for arch in code if arch.runs_on(gpu)}
    return "native" if "sass" in kinds else "jit" if kinds else "none"


def worst(verdicts: Iterable[Verdict]) -> Verdict:
    """The verdict for a set of binaries that must all run."""
    return max(verdicts, key=get_args(Verdict).index, default="native")

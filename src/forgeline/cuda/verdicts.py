"""Whether GPU code runs on a GPU."""

from collections.abc import Iterable
from typing import Literal, get_args

from forgeline.cuda.archs import Arch
from forgeline.cuda.versions import Version

Verdict = Literal["native", "jit", "none"]


def verdict(code: Iterable[Arch], gpu: Version) -> Verdict:
    """How this SASS and PTX runs on a GPU of this compute capability, given a driver that is new enough."""
    kinds = {arch.kind for arch in code if arch.runs_on(gpu)}
    return "native" if "sass" in kinds else "jit" if kinds else "none"


def worst(verdicts: Iterable[Verdict]) -> Verdict:
    """The verdict on binaries that must all run."""
    return max(verdicts, key=get_args(Verdict).index, default="native")

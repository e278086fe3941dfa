"""Whether GPU code runs on a machine."""

from collections.abc import Iterable
from typing import Literal, get_args

from forgeline.cuda.archs import Arch
from forgeline.cuda.toolkits import Toolkit
from forgeline.cuda.versions import Version

Verdict = Literal["native", "jit", "none"]


def verdict(
    code: Iterable[Arch], gpu: Version, *, toolkit: Toolkit | None = None, driver: Version | None = None
) -> Verdict:
    """How a binary with this SASS and PTX runs on a GPU of this compute capability.

    `driver` is the driver's CUDA level (`__cuda`) and `toolkit` is what compiled the code. Unless both are
    given, the driver is taken to be new enough. Minor-version compatibility covers SASS, but not PTX.
    """
    kinds = {arch.kind for arch in code if arch.runs_on(gpu)}
    if toolkit and driver:
        if driver < toolkit.min_driver_cuda:
            return "none"
        if driver < toolkit.version:
            kinds.discard("ptx")
    return "native" if "sass" in kinds else "jit" if kinds else "none"


def worst(verdicts: Iterable[Verdict]) -> Verdict:
    """The verdict on binaries that must all run."""
    return max(verdicts, key=get_args(Verdict).index, default="native")

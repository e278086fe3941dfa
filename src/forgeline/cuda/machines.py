"""Machine profiles: a driver, a GPU, a glibc version and a processor level."""

import re
from collections.abc import Mapping
from dataclasses import dataclass

from forgeline.cuda.gpus import Gpu, find_gpu
from forgeline.cuda.versions import Version
from forgeline.errors import InputError

_DEFAULT_GLIBC = Version(2, 35)
_DEFAULT_CPU_LEVEL = 3


@dataclass(frozen=True, kw_only=True)
class Machine:
    name: str
    cuda: Version | None = None
    """The driver's CUDA level, as `nvidia-smi` and `__cuda` give it. `None` for no driver."""
    gpu: Gpu | None = None
    glibc: Version = _DEFAULT_GLIBC
    cpu_level: int | None = _DEFAULT_CPU_LEVEL
    """The x86-64 microarchitecture level, 1 to 4. `None` for another processor, or where it is not known."""

    KEYS = ("cuda", "gpu", "glibc", "cpu-level")

    @classmethod
    def from_fields(cls, name: str, fields: Mapping[str, str]) -> "Machine":
        """Parse a machine from the values of any of `KEYS`."""
        if "gpu" in fields and "cuda" not in fields:
            fix = "Add cuda, the CUDA version that nvidia-smi shows there."
            raise InputError(f"machine {name!r} has a GPU but no driver", fix=fix)
        cuda = Version.parse(fields["cuda"]) if "cuda" in fields else None
        if cuda and cuda.major >= 100:
            fix = "Give the CUDA version that nvidia-smi shows beside it, such as 12.4."
            raise InputError(f"cuda is {fields['cuda']}, which is a driver's own number", fix=fix)
        return cls(
            name=name,
            cuda=cuda,
            gpu=find_gpu(fields["gpu"]) if "gpu" in fields else None,
            glibc=Version.parse(fields["glibc"]) if "glibc" in fields else _DEFAULT_GLIBC,
            cpu_level=_parse_level(fields["cpu-level"]) if "cpu-level" in fields else _DEFAULT_CPU_LEVEL,
        )


def _parse_level(text: str) -> int:
    if not (match := re.fullmatch(r"(?:x86[-_]64[-_])?v?([1-4])", text.lower())):
        fix = "Give 1, 2 (SSE4.2), 3 (AVX2) or 4 (AVX-512). `ld.so --help` lists those of a machine."
        raise InputError(f"{text!r} is not an x86-64 level", fix=fix)
    return int(match[1])


MACHINES = tuple(
    Machine.from_fields(name, fields)
    for name, fields in {
        "cpu": {},
        "cpu-glibc2.17": {"glibc": "2.17", "cpu-level": "2"},
        "k80-cuda10.2": {"cuda": "10.2", "gpu": "K80", "glibc": "2.28"},
        "p100-cuda11.8": {"cuda": "11.8", "gpu": "P100", "glibc": "2.28"},
        "v100-cuda12.4": {"cuda": "12.4", "gpu": "V100", "glibc": "2.28"},
        "v100-cuda13.0": {"cuda": "13.0", "gpu": "V100"},
        "t4-cuda12.2": {"cuda": "12.2", "gpu": "T4"},
        "a100-cuda12.8": {"cuda": "12.8", "gpu": "A100"},
        "h100-cuda13.0": {"cuda": "13.0", "gpu": "H100", "cpu-level": "4"},
        "rtx50-cuda13.1": {"cuda": "13.1", "gpu": "RTX 50", "glibc": "2.39"},
    }.items()
)
"""The built-in profiles. Each combination is a real one: new drivers drop old GPUs."""

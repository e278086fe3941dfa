"""Machine profiles: a driver, a GPU, a glibc version and a processor level."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace

from forgeline.cuda.gpus import Gpu, find_gpu
from forgeline.cuda.versions import Version
from forgeline.errors import InputError
from forgeline.platforms import has_cpu_levels, system_of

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


def _profiles(profiles: Mapping[str, Mapping[str, str]]) -> tuple[Machine, ...]:
    return tuple(Machine.from_fields(name, fields) for name, fields in profiles.items())


MACHINES = _profiles(
    {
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
    }
)
"""The built-in profiles. Each combination is a real one: new drivers drop old GPUs."""

OTHER_MACHINES = {
    "linux-aarch64": _profiles(
        {
            "cpu": {},
            "cpu-glibc2.17": {"glibc": "2.17"},
            "xavier-cuda11.4": {"cuda": "11.4", "gpu": "Jetson Xavier", "glibc": "2.31"},
            "orin-cuda12.6": {"cuda": "12.6", "gpu": "Jetson Orin"},
            "thor-cuda13.0": {"cuda": "13.0", "gpu": "Jetson Thor", "glibc": "2.39"},
            "gh200-cuda12.4": {"cuda": "12.4", "gpu": "GH200"},
            "gh200-cuda13.0": {"cuda": "13.0", "gpu": "GH200"},
            "gb200-cuda13.0": {"cuda": "13.0", "gpu": "GB200", "glibc": "2.39"},
            "spark-cuda13.0": {"cuda": "13.0", "gpu": "DGX Spark", "glibc": "2.39"},
        }
    ),
    "win-64": _profiles(
        {
            "cpu": {},
            "gtx10-cuda11.8": {"cuda": "11.8", "gpu": "GTX 10"},
            "gtx10-cuda13.0": {"cuda": "13.0", "gpu": "GTX 10"},
            "rtx20-cuda12.2": {"cuda": "12.2", "gpu": "RTX 20"},
            "rtx30-cuda12.6": {"cuda": "12.6", "gpu": "RTX 30"},
            "rtx40-cuda13.0": {"cuda": "13.0", "gpu": "RTX 40"},
            "rtx50-cuda13.1": {"cuda": "13.1", "gpu": "RTX 50", "glibc": "2.39"},
        }
    ),
}
"""The profiles of the platforms that have other machines than linux-64."""


def usual_machines(platform: str) -> tuple[Machine, ...]:
    machines = OTHER_MACHINES.get(platform, MACHINES)
    return tuple(machine for machine in machines if system_of(platform).has_cuda or not machine.cuda)


def on_platform(machines: Iterable[Machine], platform: str) -> list[Machine]:
    return [machine if has_cpu_levels(platform) else replace(machine, cpu_level=None) for machine in machines]

"""What is known about CUDA, as data: toolkits, architectures, GPUs, libraries and nvcc's options."""

from forgeline.cuda.archs import Arch
from forgeline.cuda.gpus import GPUS, Gpu, find_gpu, find_gpus
from forgeline.cuda.libraries import (
    is_driver_library,
    is_toolkit_package,
    majors_of_package,
    majors_of_soname,
    package_of_soname,
)
from forgeline.cuda.machines import MACHINES, Machine
from forgeline.cuda.toolkits import TOOLKITS, Toolkit, find_toolkit, toolkit_of_ptx
from forgeline.cuda.verdicts import Verdict, verdict, worst
from forgeline.cuda.versions import Version

__all__ = [
    "GPUS",
    "MACHINES",
    "TOOLKITS",
    "Arch",
    "Gpu",
    "Machine",
    "Toolkit",
    "Verdict",
    "Version",
    "find_gpu",
    "find_gpus",
    "find_toolkit",
    "is_driver_library",
    "is_toolkit_package",
    "majors_of_package",
    "majors_of_soname",
    "package_of_soname",
    "toolkit_of_ptx",
    "verdict",
    "worst",
]

"""Facts about CUDA, as data: toolkits, architectures, GPUs and libraries."""

from forgeline.cuda.arch_lists import (
    fit_archs,
    parse_archs,
    shortest_archs,
    to_cudaarchs,
    to_gencode,
    to_msbuild,
    to_torch,
)
from forgeline.cuda.archs import Arch, Verdict, verdict, worst
from forgeline.cuda.gpus import GPUS, Gpu, find_gpu, find_gpus
from forgeline.cuda.libraries import (
    TOOLKIT_PINS,
    is_driver_library,
    is_toolkit_package,
    majors_of_package,
    majors_of_soname,
    package_of_soname,
)
from forgeline.cuda.machines import MACHINES, Machine
from forgeline.cuda.toolkits import TOOLKITS, Toolkit, find_toolkit, toolkit_of_ptx
from forgeline.cuda.versions import Version

__all__ = [
    "GPUS",
    "MACHINES",
    "TOOLKITS",
    "TOOLKIT_PINS",
    "Arch",
    "Gpu",
    "Machine",
    "Toolkit",
    "Verdict",
    "Version",
    "find_gpu",
    "find_gpus",
    "find_toolkit",
    "fit_archs",
    "is_driver_library",
    "is_toolkit_package",
    "majors_of_package",
    "majors_of_soname",
    "package_of_soname",
    "parse_archs",
    "shortest_archs",
    "to_cudaarchs",
    "to_gencode",
    "to_msbuild",
    "to_torch",
    "toolkit_of_ptx",
    "verdict",
    "worst",
]

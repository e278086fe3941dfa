"""Parse and format lists of GPU architectures, as nvcc, CMake, PyTorch and MSBuild write them."""

import re
from collections.abc import Callable, Iterable

from forgeline.cuda.archs import Arch, is_jetson
from forgeline.cuda.gpus import Gpu
from forgeline.cuda.toolkits import Toolkit
from forgeline.errors import InputError

_ITEM = re.compile(r"compute_\w+\s*,\s*(?:sm|compute)_\w+|[^\s;,\"']+")
_CMAKE = re.compile(r"([1-9]\d{1,2}[af]?)(?:-(real|virtual))?", re.ASCII)
_TORCH = re.compile(r"([1-9]\d?)\.(\d[af]?)(\+PTX)?", re.ASCII)
_TORCH_GENERATIONS = {
    "Kepler": "3.5+PTX",
    "Maxwell": "5.0 5.2+PTX",
    "Pascal": "6.0 6.1+PTX",
    "Volta": "7.0+PTX",
    "Turing": "7.5+PTX",
    "Ampere": "8.0 8.6+PTX",
    "Ada": "8.9+PTX",
    "Hopper": "9.0+PTX",
    "Blackwell": "10.0 12.0+PTX",
}


def parse_archs(text: str, toolkit: Toolkit) -> tuple[Arch, ...]:
    """Read a list written for CUDAARCHS, TORCH_CUDA_ARCH_LIST or MSBuild, or of plain `sm_NN` names.

    An MSBuild pair stands for both its members, since MSBuild embeds the PTX by default. The toolkit gives
    `all` and `all-major` their meaning; `native` names nothing. For `-gencode`, see `forgeline.nvcc`.
    """
    return tuple(sorted({arch for item in _ITEM.findall(text) for arch in _parse_item(item, toolkit)}))


def _parse_item(item: str, toolkit: Toolkit) -> Iterable[Arch]:
    if match := _CMAKE.fullmatch(item):
        arch = Arch.parse(f"sm_{match[1]}")
        return {"real": [arch], "virtual": [arch.ptx]}.get(match[2], [arch, arch.ptx])
    if match := _TORCH.fullmatch(item):
        arch = Arch.parse(f"sm_{match[1]}{match[2]}")
        return [arch, arch.ptx] if match[3] else [arch]
    if item.startswith(("sm_", "compute_")):
        return [Arch.parse(name.strip()) for name in item.split(",")]
    if generation := _TORCH_GENERATIONS.get(item.removesuffix("+PTX")):
        return parse_archs(generation, toolkit)
    if item in ("all", "all-major"):
        return _all(toolkit, only_majors=item == "all-major")
    if item == "native":
        return []
    fix = "Write 75 or 75-real as for CMake, 7.5 or 7.5+PTX as for PyTorch, or compute_75,sm_75."
    raise InputError(f"{item!r} is not a GPU architecture", fix=fix)


def _all(toolkit: Toolkit, *, only_majors: bool) -> list[Arch]:
    plain = [arch for arch in toolkit.archs if not arch.suffix]
    majors = [arch for arch in plain if arch.capability.minor == 0 or arch == plain[0]]
    return [*(majors if only_majors else plain), *(arch.ptx for arch in majors[-1:])]


def to_gencode(archs: Iterable[Arch]) -> str:
    return " ".join(f"-gencode=arch={arch.ptx},code={arch}" for arch in _in_order(archs))


def to_cudaarchs(archs: Iterable[Arch]) -> str:
    def item(arch: Arch, sass: bool, ptx: bool) -> str:
        return arch.label + ("" if sass and ptx else "-real" if sass else "-virtual")

    return _joined(archs, item)


def to_torch(archs: Iterable[Arch]) -> str:
    """PyTorch has no way to ask for PTX alone, so such a target gains its machine code."""
    return _joined(archs, lambda arch, _, ptx: f"{arch.capability}{arch.suffix}{'+PTX' if ptx else ''}")


def to_msbuild(archs: Iterable[Arch]) -> str:
    """MSBuild embeds the PTX of every pair, or of none, as its EnableVirtualArchInFatbin says."""
    return _joined(archs, lambda arch, sass, _: f"{arch.ptx},{arch if sass else arch.ptx}")


def _in_order(archs: Iterable[Arch]) -> list[Arch]:
    return sorted(set(archs), key=lambda arch: (arch.sass, arch.kind == "ptx"))


def _joined(archs: Iterable[Arch], item: Callable[[Arch, bool, bool], str]) -> str:
    """Format each target once; `item` is told whether the list has its SASS and its PTX."""
    given = set(archs)
    return ";".join(item(arch, arch in given, arch.ptx in given) for arch in sorted({a.sass for a in given}))


def fit_archs(archs: Iterable[Arch], toolkit: Toolkit) -> tuple[Arch, ...]:
    """Replace every target that the toolkit rejects by the nearest one that it accepts."""
    return tuple(sorted({toolkit.replacement(arch) for arch in archs}))


def shortest_archs(gpus: Iterable[Gpu], toolkit: Toolkit) -> tuple[Arch, ...]:
    """The fewest targets that serve these GPUs without JIT, and the PTX of the newest for all later ones.

    A GPU newer than the toolkit is served by that PTX. One that the toolkit has dropped is left out.
    """
    sass: set[Arch] = set()
    by_jit: list[Arch] = []
    for gpu in sorted(gpus, key=lambda gpu: gpu.capability):
        own = Arch.of(gpu.capability)
        nearest = toolkit.replacement(own).sass
        if gpu.is_jetson and is_jetson(nearest.capability):
            sass.add(nearest)
        elif toolkit.dropped(own):
            continue
        elif not nearest.runs_on(gpu.capability):
            by_jit.append(nearest)
        elif not any(arch.runs_on(gpu.capability) for arch in sass):
            sass.add(nearest)
    return (*sorted(sass), *(arch.ptx for arch in sorted(sass or by_jit)[-1:]))

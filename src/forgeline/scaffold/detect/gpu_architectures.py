"""Chooses a CMake project's GPU architectures for each CUDA toolkit in its matrix."""

from collections.abc import Iterable, Iterator

from forgeline.cuda import Arch, Toolkit, find_toolkit
from forgeline.cuda.arch_lists import fit_archs, parse_archs, to_cudaarchs
from forgeline.errors import InputError
from forgeline.findings import Finding
from forgeline.rules.init import FIXED_ARCHITECTURES
from forgeline.scaffold.cmake.calls import Call
from forgeline.scaffold.cmake.trace import CMakeTrace
from forgeline.scaffold.cmake.variables import is_known

ARCHITECTURES_VARIABLE = "CMAKE_CUDA_ARCHITECTURES"


def detect_architectures(trace: CMakeTrace, versions: Iterable[str]) -> dict[str, str]:
    """Return CMAKE_CUDA_ARCHITECTURES for each CUDA version.

    This is the project's own list without what that toolkit has dropped or, if the project has no list, one
    that covers all GPUs.
    """
    own = next(
        (
            call.settings[ARCHITECTURES_VARIABLE]
            for call in reversed(trace.calls)
            if ARCHITECTURES_VARIABLE in call.settings
        ),
        "",
    )
    toolkits = {version: find_toolkit(version) for version in versions}
    return {
        version: to_cudaarchs(fit_archs(_parse_known(own, toolkit), toolkit) or toolkit.default_archs)
        for version, toolkit in toolkits.items()
    }


def check_hardcoded_architectures(trace: CMakeTrace, versions: Iterable[str]) -> Iterator[Finding]:
    """Report lists that override the recipe's and name `native` or an unsupported architecture.

    `trace` must come from a configuration that was given a list.
    """
    toolkits = [find_toolkit(version) for version in versions]
    for call in trace.calls_to("set", "set_target_properties", "set_property"):
        text = _hardcoded_list(call)
        if "native" in text:
            yield call.finding(
                FIXED_ARCHITECTURES, "`native` builds for the build machine's GPU only, and fails without one"
            )
        for toolkit in toolkits:
            if unsupported := sorted(
                {a.label for a in _parse_known(text, toolkit) if not toolkit.supports(a)}
            ):
                yield call.finding(
                    FIXED_ARCHITECTURES, f"{toolkit} cannot compile for {', '.join(unsupported)}"
                )


def _hardcoded_list(call: Call) -> str:
    match call.name, *call.arguments:
        case "set", name, *values if name == ARCHITECTURES_VARIABLE and (
            "CACHE" not in values or "FORCE" in values
        ):
            return ";".join(values[: values.index("CACHE")] if "CACHE" in values else values)
        case "set_property", *words if "CUDA_ARCHITECTURES" in words:
            return ";".join(words[words.index("CUDA_ARCHITECTURES") + 1 :])
    return call.after("CUDA_ARCHITECTURES") or ""


def _parse_known(text: str, toolkit: Toolkit) -> tuple[Arch, ...]:
    try:
        return parse_archs(";".join(filter(is_known, text.split(";"))), toolkit)
    except InputError:  # such as OFF, with which the project passes nvcc's flags itself
        return ()

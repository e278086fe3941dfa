"""The GPU architectures of a CMake project, for each toolkit of its matrix."""

from collections.abc import Iterable, Iterator

from forgeline.cuda import Arch, Toolkit, find_toolkit
from forgeline.cuda.arch_lists import fit_archs, parse_archs, to_cudaarchs
from forgeline.errors import InputError
from forgeline.findings import Finding
from forgeline.rules.init import FIXED_ARCHITECTURES
from forgeline.scaffold.cmake.calls import Call
from forgeline.scaffold.cmake.survey import Survey
from forgeline.scaffold.cmake.variables import is_known

VARIABLE = "CMAKE_CUDA_ARCHITECTURES"


def architectures(survey: Survey, versions: Iterable[str]) -> dict[str, str]:
    """The project's own list, less what each toolkit has dropped; or, if it names none, one for all GPUs."""
    own = next((call.settings[VARIABLE] for call in reversed(survey.calls) if VARIABLE in call.settings), "")
    toolkits = {version: find_toolkit(version) for version in versions}
    return {
        version: to_cudaarchs(fit_archs(_parsed(own, toolkit), toolkit) or toolkit.default_archs)
        for version, toolkit in toolkits.items()
    }


def fixed_lists(survey: Survey, versions: Iterable[str]) -> Iterator[Finding]:
    """Lists that override the recipe's and will not do. The survey is of a build that was given a list."""
    toolkits = [find_toolkit(version) for version in versions]
    for call in survey.named("set", "set_target_properties", "set_property"):
        text = _listed(call)
        if "native" in text:
            yield call.finding(
                FIXED_ARCHITECTURES, "`native` builds for the build machine's GPU only, and fails without one"
            )
        for toolkit in toolkits:
            if refused := sorted({a.label for a in _parsed(text, toolkit) if not toolkit.supports(a)}):
                yield call.finding(FIXED_ARCHITECTURES, f"{toolkit} cannot compile for {', '.join(refused)}")


def _listed(call: Call) -> str:
    match call.name, *call.arguments:
        case "set", name, *values if name == VARIABLE and ("CACHE" not in values or "FORCE" in values):
            return ";".join(values[: values.index("CACHE")] if "CACHE" in values else values)
        case "set_property", *words if "CUDA_ARCHITECTURES" in words:
            return ";".join(words[words.index("CUDA_ARCHITECTURES") + 1 :])
    return call.after("CUDA_ARCHITECTURES") or ""


def _parsed(text: str, toolkit: Toolkit) -> tuple[Arch, ...]:
    try:
        return parse_archs(";".join(filter(is_known, text.split(";"))), toolkit)
    except InputError:  # such as OFF, with which the project passes nvcc's flags itself
        return ()

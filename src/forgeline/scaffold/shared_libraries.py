"""conda packages hold shared libraries, where CMake's default is static ones."""

from forgeline.scaffold.cmake.conditions import is_on
from forgeline.scaffold.cmake.survey import Survey
from forgeline.scaffold.configurations import Prober

_SWITCH = "BUILD_SHARED_LIBS"
_KINDS = {"STATIC", "SHARED", "MODULE", "OBJECT", "INTERFACE", "ALIAS", "IMPORTED"}


def prefer_shared(prober: Prober) -> None:
    """Fix BUILD_SHARED_LIBS on, if it makes a difference and the project installs all that it makes shared.

    A helper library that is not installed must stay static, or the package would need a file that it lacks.
    """
    if _SWITCH in prober.fixed:
        return
    changed: set[str] = set()
    for build in filter(None, prober.devices()):
        switched = prober.survey({**build.definitions, _SWITCH: "ON"})
        newly_shared = _shared(switched) - _shared(prober.survey(build.definitions))
        if not newly_shared <= _installed(switched):
            return
        changed |= newly_shared
    if changed:
        # The second is for the static and object libraries that are linked into the shared ones.
        prober.fixed = {_SWITCH: "ON", "CMAKE_POSITION_INDEPENDENT_CODE": "ON"} | prober.fixed


def _shared(survey: Survey) -> set[str]:
    names = set()
    for call in survey.named("add_library"):
        kinds = _KINDS.intersection(call.arguments[1:3])
        if kinds == {"SHARED"} or (not kinds and is_on(call.settings.get(_SWITCH, ""))):
            names.add(call.arguments[0])
    return names


def _installed(survey: Survey) -> set[str]:
    rules = (call for call in survey.named("install") if call.certain and call.arguments[0] == "TARGETS")
    return {word for rule in rules for word in rule.arguments}

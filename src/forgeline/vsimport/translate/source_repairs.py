"""What the sources' own text calls for: libraries, stand-in headers, or a person."""

import re
from collections.abc import Iterable
from pathlib import PurePosixPath

from forgeline.rules.import_ import WINDOWS_HEADER
from forgeline.vsimport import external_libraries
from forgeline.vsimport.cmake_model import File
from forgeline.vsimport.outcomes import Ledger
from forgeline.vsimport.sources.includes import Scan, Sighting
from forgeline.vsimport.translate.context import Context

FORWARDING_DEPTH = 4
"""How many `..` a forwarded #include may start with."""

_PLAIN_TEST = re.compile(r"(?:defined)?[\s(]*([A-Za-z_]\w*)[\s)]*")
_EXPORT_SWITCH = re.compile(r"EXPORT|IMPORT|DLL|SHARED", re.IGNORECASE)
_SYSTEM_LIBRARIES = {"math.h": "m", "tgmath.h": "m", "complex.h": "m", "dlfcn.h": "dl"}
_BLAS_HEADERS = {
    "mkl": re.compile(r"mkl(_\w+)?\.h"),
    "openblas": re.compile(r"openblas_config\.h|f77blas\.h"),
}


def report_windows_headers(scan: Scan, macros: set[str], ledger: Ledger) -> None:
    for sighting in scan.outside:
        if external_libraries.is_windows_header(sighting.text):
            subject = ledger.at(sighting.place, "#include", sighting.text)
            is_probed = "HAVE_" in sighting.directive.condition and not _may_be_on(sighting, macros)
            if sighting.directive.reached is False or is_probed:
                subject.dropped("Windows only: the source guards it, so Linux never reads it")
            else:
                doubt = "" if sighting.directive.reached else ", unless the #if around it is false there"
                subject.needs_person(f"Linux has no such header{doubt}", WINDOWS_HEADER)


def use_included_libraries(scan: Scan, context: Context, macros: set[str]) -> list[str]:
    """Note the libraries whose headers are included, and return those of the system."""
    system = []
    for sighting in scan.outside:
        library = external_libraries.by_header(sighting.text)
        if sighting.directive.reached is not False and sighting.text in _SYSTEM_LIBRARIES:
            system.append(_SYSTEM_LIBRARIES[sighting.text])
        is_wanted = _is_reached(sighting, macros) or (library and library.name == "threads")
        if library and is_wanted and library not in context.libraries:
            context.use(library, context.ledger.at(sighting.place, "#include", sighting.text))
    return list(dict.fromkeys(system))


def blas_vendors(scan: Scan) -> set[str]:
    """The vendors whose own headers are included whatever the macros."""
    certain = [sighting.text for sighting in scan.outside if sighting.directive.reached]
    return {vendor for vendor, header in _BLAS_HEADERS.items() if any(map(header.fullmatch, certain))}


def harmful_macros(scan: Scan, macros: set[str], ledger: Ledger) -> tuple[set[str], bool]:
    """The macros that switch __declspec on; and whether some __declspec stays on even without them."""
    switches = {sighting: _export_switches(sighting) for sighting in scan.exports}
    stubborn = [found for found, names in switches.items() if not names and _may_be_on(found, macros)]
    for sighting in stubborn:
        ledger.at(sighting.place, "__declspec").repaired(
            "defined away while building; until it has an #ifdef _WIN32, its users on Linux must do the same"
        )
    return (set() if stubborn else macros & set().union(*switches.values())), bool(stubborn)


def forwarded_headers(misspelt: Iterable[tuple[Sighting, File]], ledger: Ledger) -> dict[str, File]:
    """For each #include that only Windows can follow, the header that a stand-in of its name must include."""
    forwarded: dict[str, File] = {}
    for sighting, header in misspelt:
        name, subject = sighting.text, ledger.at(sighting.place, "#include", sighting.text)
        climbs = PurePosixPath(name).parts.count("..")
        is_safe = climbs <= FORWARDING_DEPTH and not re.search(r"[;\[\]@$]", name)
        if is_safe and forwarded.setdefault(name, header) == header:
            subject.repaired(
                f"Linux would not find {header.path.name} by this name, so a header of this name includes it"
            )
        else:
            subject.needs_person(f"Linux would not find {header.path.name} by this name: correct the line")
    return forwarded


def _is_reached(sighting: Sighting, macros: set[str]) -> bool:
    directive = sighting.directive
    tested = _PLAIN_TEST.fullmatch(directive.condition)
    return bool(directive.reached or (directive.reached is None and tested and tested[1] in macros))


def _may_be_on(sighting: Sighting, macros: set[str]) -> bool:
    """False under a plain #ifdef of a macro that the project does not define."""
    tested = _PLAIN_TEST.fullmatch(sighting.directive.condition)
    return not tested or tested[1] in macros


def _export_switches(sighting: Sighting) -> set[str]:
    condition = sighting.directive.condition
    names = re.findall(r"[A-Za-z_]\w*", condition) if "!" not in condition else []
    return set(filter(_EXPORT_SWITCH.search, names))

"""Act on the include scan: add libraries, plan shim headers, and handle __declspec and Windows headers."""

import re
from collections.abc import Iterable
from pathlib import PurePosixPath

from forgeline.rules.import_ import WINDOWS_HEADER
from forgeline.vsimport import external_libraries
from forgeline.vsimport.cmake_model import TreePath
from forgeline.vsimport.outcomes import OutcomeLog
from forgeline.vsimport.sources.includes import IncludeScan, SourceMention
from forgeline.vsimport.translate.context import TranslationContext

MAX_SHIM_DEPTH = 4
"""How many `..` an #include may start with and still get a shim header."""

_PLAIN_TEST = re.compile(r"(?:defined)?[\s(]*([A-Za-z_]\w*)[\s)]*")
_EXPORT_SWITCH = re.compile(r"EXPORT|IMPORT|DLL|SHARED", re.IGNORECASE)
_SYSTEM_LIBRARIES = {"math.h": "m", "tgmath.h": "m", "complex.h": "m", "dlfcn.h": "dl"}
_BLAS_HEADERS = {
    "mkl": re.compile(r"mkl(_\w+)?\.h"),
    "openblas": re.compile(r"openblas_config\.h|f77blas\.h"),
}


def report_windows_headers(scan: IncludeScan, macros: set[str], log: OutcomeLog) -> None:
    for mention in scan.external:
        if external_libraries.is_windows_header(mention.text):
            setting = log.track_at(mention.location, "#include", mention.text)
            is_probed = "HAVE_" in mention.directive.condition and not _may_be_active(mention, macros)
            if mention.directive.reached is False or is_probed:
                setting.mark_dropped("Windows only: the source guards it, so Linux never reads it")
            else:
                caveat = "" if mention.directive.reached else ", unless the #if around it is false there"
                setting.mark_needs_person(f"Linux has no such header{caveat}", WINDOWS_HEADER)


def use_included_libraries(scan: IncludeScan, context: TranslationContext, macros: set[str]) -> list[str]:
    """Add the libraries whose headers are included, and return the system libraries to link."""
    system = []
    for mention in scan.external:
        library = external_libraries.by_header(mention.text)
        if mention.directive.reached is not False and mention.text in _SYSTEM_LIBRARIES:
            system.append(_SYSTEM_LIBRARIES[mention.text])
        is_wanted = _is_reached(mention, macros) or (library and library.name == "threads")
        if library and is_wanted and library not in context.libraries:
            context.use(library, context.log.track_at(mention.location, "#include", mention.text))
    return list(dict.fromkeys(system))


def blas_vendors(scan: IncludeScan) -> set[str]:
    """The BLAS vendors whose own headers are included unconditionally."""
    certain = [mention.text for mention in scan.external if mention.directive.reached]
    return {vendor for vendor, header in _BLAS_HEADERS.items() if any(map(header.fullmatch, certain))}


def find_declspec_macros(scan: IncludeScan, macros: set[str], log: OutcomeLog) -> tuple[set[str], bool]:
    """Return the macros that switch __declspec on, and whether any __declspec remains without them."""
    switches = {mention: _export_switches(mention) for mention in scan.exports}
    unswitchable = [found for found, names in switches.items() if not names and _may_be_active(found, macros)]
    for mention in unswitchable:
        log.track_at(mention.location, "__declspec").mark_repaired(
            "defined away while building; until it has an #ifdef _WIN32, its users on Linux must do the same"
        )
    return (set() if unswitchable else macros & set().union(*switches.values())), bool(unswitchable)


def plan_shim_headers(
    misspelled: Iterable[tuple[SourceMention, TreePath]], log: OutcomeLog
) -> dict[str, TreePath]:
    """Map each #include that resolves only on Windows to the header that its shim must include."""
    shim_headers: dict[str, TreePath] = {}
    for mention, header in misspelled:
        name, setting = mention.text, log.track_at(mention.location, "#include", mention.text)
        parent_steps = PurePosixPath(name).parts.count("..")
        is_safe = parent_steps <= MAX_SHIM_DEPTH and not re.search(r"[;\[\]@$]", name)
        if is_safe and shim_headers.setdefault(name, header) == header:
            setting.mark_repaired(
                f"Linux would not find {header.path.name} by this name, so a shim header includes it"
            )
        else:
            setting.mark_needs_person(
                f"Linux would not find {header.path.name} by this name: correct the line"
            )
    return shim_headers


def _is_reached(mention: SourceMention, macros: set[str]) -> bool:
    directive = mention.directive
    tested = _PLAIN_TEST.fullmatch(directive.condition)
    return bool(directive.reached or (directive.reached is None and tested and tested[1] in macros))


def _may_be_active(mention: SourceMention, macros: set[str]) -> bool:
    """False under a plain #ifdef of a macro that the project does not define."""
    tested = _PLAIN_TEST.fullmatch(mention.directive.condition)
    return not tested or tested[1] in macros


def _export_switches(mention: SourceMention) -> set[str]:
    condition = mention.directive.condition
    names = re.findall(r"[A-Za-z_]\w*", condition) if "!" not in condition else []
    return set(filter(_EXPORT_SWITCH.search, names))

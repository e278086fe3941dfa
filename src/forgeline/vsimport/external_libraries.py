"""Recognize external libraries from the properties, folders, `.lib` files and headers that name them."""

import re
from collections.abc import Iterable
from dataclasses import replace

from forgeline.errors import InputError
from forgeline.scaffold.libraries import Library, by_property, by_windows_lib, known_libraries
from forgeline.util.text import did_you_mean

_LOCATION = re.compile(
    r"(.+?)_?(?:PATH|DIR|ROOT|HOME|INC|INCLUDE|LIB|LIB32|LIB64)(?:_V?\d\w*)?", re.IGNORECASE
)
_ALIASES = {
    "mkl": "blas", "mklml": "blas", "openblas": "blas", "msmpi": "mpi", "ms-mpi": "mpi", "mkldnn": "onednn",
    "mkl-dnn": "onednn", "zip": "libzip", "cub": "cccl", "thrust": "cccl",
}  # fmt: skip
_VISUAL_STUDIO = re.compile(
    r"<(VC|VS|WindowsSdk|MSBuild)\w*>|.*\\(Microsoft Visual Studio|Windows Kits)", re.I
)
_SYSTEM_LIBRARIES = frozenset(
    """advapi32 bcrypt cfgmgr32 comctl32 comdlg32 crypt32 dbghelp delayimp gdi32 imm32 iphlpapi kernel32
    legacy_stdio_definitions libcmt libcmtd msvcprt msvcrt msvcrtd mswsock netapi32 ntdll odbc32 odbccp32
    ole32 oleaut32 pathcch psapi rpcrt4 secur32 setargv setupapi shell32 shlwapi ucrt user32 userenv uuid
    vccorlib vccorlibd vcruntime version windowsapp winmm winspool ws2_32 wsetargv wsock32""".split()  # noqa: SIM905
)
_WINDOWS_HEADER = re.compile(
    r"(windows|windowsx|winsock2?|ws2tcpip|winbase|windef|tchar|conio|direct|io|intrin|process|crtdbg|sdkddkver"
    r"|objbase|shlobj|shlwapi|psapi|dbghelp|comdef|atl\w+|afx\w*|d3d\w+)\.h"
)
# Windows projects often link these through #pragma comment in the library's own headers.
_HEADERS = {
    r"(pthread\.h|thread|future)": "threads",
    r"omp\.h": "openmp",
    r"mpi\.h": "mpi",
    r"opencv2?/.*": "opencv",
    r"boost/.*": "boost",
    r"google/protobuf/.*": "protobuf",
    r"cudnn\.h": "cudnn",
    r"nvml\.h": "nvml",
}
_COMPILED_BOOST = "chrono filesystem iostreams locale log program_options regex serialization thread timer"


def by_names(names: Iterable[str]) -> tuple[Library, ...]:
    """Look up the libraries given to --with or --without."""
    found = {name: _by_name(name) or by_location_property(name) for name in names}
    if unknown := [name for name, library in found.items() if library is None]:
        known = [name for name, library in known_libraries().items() if _by_name(name) == library]
        fix = f"{did_you_mean(unknown[0].lower(), known)}Choose from {', '.join(sorted(known))}."
        raise InputError(f"{unknown[0]!r} is not a known library", fix=fix)
    return tuple(library for library in found.values() if library)


def by_location_property(name: str) -> Library | None:
    """The library whose folder a property holds: OPENCV_PATH_V31 or ZlibDir, but not OPENCV_VERSION."""
    location = _LOCATION.fullmatch(name)
    if location:
        return by_property(name) or _by_name(location[1])
    return _by_name(name) if name.lower() == "cudnn" else None  # Its folder is often plain $(CUDNN).


def by_folder(text: str) -> Library | None:
    """The library of a folder such as `<MKL_PATH>\\include` or `C:\\opencv_3.0\\build`."""
    if placeholder := re.match(r"<(\w+)>", text):
        return by_location_property(placeholder[1])
    # A folder called gsl is as often Microsoft's support library as GNU's scientific one.
    words = [word for word in re.findall(r"[a-z]+", text.lower()) if word != "gsl"]
    return next(filter(None, map(_by_name, reversed(words))), None)


def by_file(name: str) -> Library | None:
    """The library of a `.lib` file."""
    library = by_windows_lib(name)
    return _with_boost_component(library, name) if library else None


def by_header(name: str) -> Library | None:
    found = next((library for pattern, library in _HEADERS.items() if re.fullmatch(pattern, name)), None)
    return _with_boost_component(known_libraries()[found], name) if found else None


def is_visual_studio_folder(folder: str) -> bool:
    return _VISUAL_STUDIO.match(folder) is not None


def is_windows_header(name: str) -> bool:
    return _WINDOWS_HEADER.fullmatch(name.lower()) is not None


def is_system_library(stem: str) -> bool:
    return stem.lower() in _SYSTEM_LIBRARIES


def _by_name(name: str) -> Library | None:
    library = known_libraries().get(_ALIASES.get(name.lower(), name.lower()))
    return library if library and (library.targets or library.properties) else None


def _with_boost_component(library: Library, name: str) -> Library:
    part = re.search(rf"boost[_/]({_COMPILED_BOOST.replace(' ', '|')})\b", name.lower())
    if library.name != "boost" or not part:
        return library
    return replace(library, find=f"{library.find} COMPONENTS {part[1]}", targets=(f"Boost::{part[1]}",))

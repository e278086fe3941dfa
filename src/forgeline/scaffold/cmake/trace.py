"""Reads the options, languages and libraries of one CMake configuration from its calls."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise, takewhile

from forgeline.scaffold.cmake.calls import Call
from forgeline.scaffold.cmake.conditions import is_on
from forgeline.scaffold.cmake.variables import is_known
from forgeline.scaffold.detect.configuration import LibraryUse, Option, Settings, Statement
from forgeline.scaffold.libraries import Library, by_cmake_package, by_link_name, by_property, known_libraries
from forgeline.util.files import read_text_or_empty

PROJECT_KEYWORDS = ("VERSION", "DESCRIPTION", "HOMEPAGE_URL", "LANGUAGES")

_LINK_KEYWORDS = re.compile(r"(LINK_)?(PUBLIC|PRIVATE|INTERFACE)|debug|optimized|general")
_PKG_CONFIG_KEYWORDS = re.compile(r"REQUIRED|QUIET|IMPORTED_TARGET|GLOBAL|NO_CMAKE\w*|[<>=\d.]+")
_UNDECLARED_SWITCH = re.compile(r"(\w+_)?(USE|WITH|ENABLE|DISABLE|NO)_[A-Z]+")
_COMPARISON = re.compile(r'(\w+)\}?"?\s+STREQUAL\s+"?([\w.+-]+)')
_BACK_END = re.compile(r"\w*(BACKEND|RUNTIME|DEVICE|GPU|BLAS)")
_FIND_MODULE = re.compile(r"Find\w+\.cmake")
_SETS_NOTHING = re.compile(r"(else)?if|message|(end)?foreach|check_.*|cmake_parse_arguments")


@dataclass(frozen=True)
class CMakeTrace:
    """The calls that configuring a project makes, with one set of settings."""

    calls: Sequence[Call]

    def calls_to(self, *names: str) -> list[Call]:
        return [call for call in self.calls if call.name in names and call.arguments]

    def last_value(self, variable: str) -> str:
        """What the project last set a variable to."""
        sets = (
            call.arguments[1:] for call in reversed(self.calls_to("set")) if call.arguments[0] == variable
        )
        return ";".join(takewhile(lambda word: word not in ("CACHE", "PARENT_SCOPE"), next(sets, ())))

    def options(self, values: Settings) -> dict[str, Option]:
        """The project's cache variables, and the switches that it tests without declaring them."""
        switches, texts, choices = {}, {}, defaultdict[str, list[str]](list)
        for call in self.calls:
            match call.name, *call.arguments:
                case "option", name, *rest:
                    switches[name] = rest[-1] if len(rest) > 1 else "OFF"
                case ("cmake_dependent_option", name, _, default, *_) | (
                    "set",
                    name,
                    default,
                    "CACHE",
                    "BOOL",
                    *_,
                ):
                    switches[name] = default
                case "set", name, *words if "CACHE" in words and call.after("CACHE") == "STRING":
                    texts[name] = ";".join(words[: words.index("CACHE")])
                case "set_property", "CACHE", name, "PROPERTY", "STRINGS", *words:
                    choices[name] += words
                case "include", "CTest":
                    switches["BUILD_TESTING"] = "ON"
        assigned = {call.arguments[0] for call in self.calls_to("set", "list")}
        # The trace lacks the conditions after the branch that was taken.
        for text in map(read_text_or_empty, dict.fromkeys(call.place.file for call in self.calls)):
            for name, value in _COMPARISON.findall(text):
                if name in texts or (_BACK_END.fullmatch(name) and name not in assigned):
                    choices[name].append(value)
        for call in self.calls_to("if", "elseif"):
            tested = filter(_UNDECLARED_SWITCH.fullmatch, call.arguments)
            switches |= {name: "OFF" for name in tested if name not in {*assigned, *switches, *choices}}
        found = {
            name: Option(
                value=values.get(name, texts.get(name, "")), choices=tuple(dict.fromkeys(choices[name]))
            )
            for name in (*texts, *choices)
        }
        for name, default in switches.items():
            found[name] = Option(
                value="ON" if is_on(values.get(name, default)) else "OFF", off_and_on=("OFF", "ON")
            )
        return {name: one for name, one in found.items() if re.fullmatch(r"(?!CMAKE_|CPM_)[\w.+-]+", name)}

    @cached_property
    def languages(self) -> frozenset[str]:
        enabled = {word for call in self.calls_to("enable_language") for word in call.arguments}
        enabled = enabled.union(*map(_languages_of_project, self.calls_to("project")))
        enabled |= {"CUDA"} if self.uses_findcuda else set()
        return frozenset(map(str.lower, enabled & {"C", "CXX", "Fortran", "CUDA"}))

    @property
    def uses_findcuda(self) -> bool:
        return any(
            re.fullmatch(r"cuda_(add_(library|executable)|compile\w*|wrap_srcs)", call.name)
            for call in self.calls
        )

    @property
    def blas_vendor(self) -> str:
        vendor = self.last_value("BLA_VENDOR")
        return "mkl" if vendor.startswith("Intel") else "openblas" if vendor == "OpenBLAS" else ""

    @property
    def statements(self) -> list[Statement]:
        return [
            Statement(call.place, " ".join((call.name, *call.arguments)))
            for call in self.calls
            if not (_SETS_NOTHING.fullmatch(call.name) or "CMAKE_REQUIRED_FLAGS" in call.arguments[:2])
        ]

    def uses(
        self, *, shared: Collection[str] = (), static: Collection[str] = ()
    ) -> Iterator[tuple[LibraryUse, Call]]:
        """A library's users need what is in its interface, and all that a static one links."""
        definitions = self.calls_to("add_library", "add_executable", "project")
        own = {call.arguments[0] for call in definitions if "IMPORTED" not in call.arguments}
        imported = {call.arguments[0] for call in definitions} - own
        for call in (call for call in self.calls if call.arguments):
            is_lookup = _FIND_MODULE.fullmatch(call.file.name)  # it tries names that the project may not need
            for use in _library_uses(call, own):
                if use.kind == "linked":
                    target = call.arguments[0]
                    if (
                        use.name.endswith("_static")
                        and target.endswith("static")
                        and "INTERFACE" in call.arguments
                    ):
                        continue  # the choice of a static toolkit, which its users would have to install
                    use = replace(use, is_public=target in static or (use.is_public and target in shared))
                if use.library or not (is_lookup or use.name in imported):
                    yield replace(use, kind="optional") if is_lookup else use, call


def _languages_of_project(call: Call) -> set[str]:
    listed = {word for before, word in pairwise(call.arguments) if before not in PROJECT_KEYWORDS[:3]}
    return listed & {"C", "CXX", "Fortran", "CUDA", "NONE"} or {"C", "CXX"}


def _library_uses(call: Call, own_targets: set[str]) -> Iterator[LibraryUse]:
    def use(name: str, library: Library | None) -> LibraryUse:
        found = LibraryUse(name=name, library=library, place=call.place)
        return found if "REQUIRED" in call.arguments else replace(found, kind="optional")

    first, *rest = call.arguments
    known = known_libraries()
    match call.name:
        case "find_package" if first in ("Python", "Python3") and re.search(
            "Development|NumPy", " ".join(rest)
        ):
            yield use(first, known["numpy" if "NumPy" in rest else "python"])
        case "find_package" | "find_dependency" if first not in own_targets and is_known(first):
            yield use(first, by_cmake_package(first))
        case "check_language" if first == "CUDA":
            yield use("nvcc", known["cuda"])
        case "find_program" if "nvcc" in rest:
            yield use("nvcc", known["cuda"])
        case "find_program" if rest:
            tool = by_cmake_package(call.after("NAMES") or rest[0])
            if tool and tool.build and not tool.host and "REQUIRED" in rest:
                yield use(tool.name, tool)
        case "find_path" if (headers := by_property(first)) and not headers.axis:
            yield use(headers.name, headers)
        case "find_library" if rest:
            name = call.after("NAMES") or rest[0]
            yield use(name, by_link_name(name))
        case "pkg_check_modules" | "pkg_search_module":
            names = (re.split("[<>= ]", word)[0] for word in rest if not _PKG_CONFIG_KEYWORDS.fullmatch(word))
            yield from (use(name, by_link_name(name) or by_cmake_package(name)) for name in names)
        case "target_link_libraries" | "link_libraries":
            is_private = False
            for item in rest if call.name == "target_link_libraries" else call.arguments:
                if re.fullmatch(r"(LINK_)?(PUBLIC|PRIVATE|INTERFACE)", item):
                    is_private = item.endswith("PRIVATE")
                for name in (name for name in _linked_names(item) if name not in own_targets):
                    library = by_link_name(re.sub(r"^\$\{|\}$|-NOTFOUND$", "", name))
                    if library or (is_known(name) and "/" not in item and not name.startswith("PkgConfig::")):
                        yield replace(use(name, library), kind="linked", is_public=not is_private)
        case "cuda_add_cublas_to_target" | "cuda_add_cufft_to_target":
            yield replace(use(name := call.name.split("_")[2], known[name]), kind="linked")
        case "set" | "set_target_properties" | "set_property":
            if "shared" in (call.after(f"{prefix}CUDA_RUNTIME_LIBRARY").lower() for prefix in ("", "CMAKE_")):
                yield use("cudart", known["cudart"])


def _linked_names(item: str) -> list[str]:
    """Return the libraries in one item of `target_link_libraries`: none for a keyword or a flag."""
    if (guard := re.match(r"\$<\$<BOOL:([^$<>]*)>:", item)) and is_on(guard[1]) is False:
        return []
    if "$<" in item or item.endswith(">"):
        return re.findall(r"\b\w+::[\w+-]+", item)
    if "/" in item:
        return re.findall(r"/lib([\w+-]+)\.(?:so[\d.]*|a)$", item)
    if _LINK_KEYWORDS.fullmatch(item) or (item.startswith("-") and not item.startswith("-l")):
        return []
    return [name.removeprefix("-l") for name in re.split(r"[;\s]+", item) if re.match(r"-l|[^-]", name)]

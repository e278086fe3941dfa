"""Reads the options, languages and libraries of one CMake configuration from its calls."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

from forgeline.scaffold.cmake.calls import Call
from forgeline.scaffold.cmake.conditions import is_on
from forgeline.scaffold.cmake.variables import is_known
from forgeline.scaffold.libraries import Library, by_cmake_package, by_link_name, known_libraries

_LINK_KEYWORDS = re.compile(r"(LINK_)?(PUBLIC|PRIVATE|INTERFACE)|debug|optimized|general")
_PKG_CONFIG_KEYWORDS = re.compile(r"REQUIRED|QUIET|IMPORTED_TARGET|GLOBAL|NO_CMAKE\w*")
_PROJECT_KEYWORDS = ("VERSION", "DESCRIPTION", "HOMEPAGE_URL")


@dataclass(frozen=True, kw_only=True)
class LibraryUse:
    """A reference to an external library."""

    name: str
    library: Library | None
    call: Call

    @property
    def is_optional(self) -> bool:
        return self.call.name not in ("target_link_libraries", "link_libraries") and (
            "REQUIRED" not in self.call.arguments
        )


@dataclass(frozen=True)
class CMakeTrace:
    """The calls that configuring a project makes, with one set of settings."""

    calls: Sequence[Call]

    def calls_to(self, *names: str) -> list[Call]:
        return [call for call in self.calls if call.name in names and call.arguments]

    @cached_property
    def options(self) -> dict[str, bool]:
        """The project's boolean options and their defaults."""
        defaults = {}
        for call in self.calls:
            match call.name, *call.arguments:
                case "option", name, *rest:
                    defaults[name] = bool(is_on("".join(rest[1:2])))
                case "cmake_dependent_option", name, _, default, *_:
                    defaults[name] = bool(is_on(default))
                case "set", name, default, "CACHE", "BOOL", _:
                    defaults[name] = bool(is_on(default))
                case "include", "CTest":
                    defaults["BUILD_TESTING"] = True
        return {name: default for name, default in defaults.items() if is_known(name)}

    @cached_property
    def languages(self) -> set[str]:
        """The enabled languages, as CMake spells them."""
        enabled = {word for call in self.calls_to("enable_language") for word in call.arguments}
        return enabled.union(*map(_languages_of_project, self.calls_to("project")))

    @cached_property
    def uses(self) -> list[LibraryUse]:
        own_targets = {
            call.arguments[0] for call in self.calls_to("add_library", "add_executable", "project")
        }
        return [use for call in self.calls if call.arguments for use in _library_uses(call, own_targets)]

    @cached_property
    def libraries(self) -> tuple[Library, ...]:
        return tuple(dict.fromkeys(use.library for use in self.uses if use.library))

    @property
    def uses_cuda(self) -> bool:
        return "CUDA" in self.languages or any(library.axis == "cuda" for library in self.libraries)

    @property
    def needs_cuda(self) -> bool:
        """Whether configuring fails without a toolkit. `uses_cuda` also counts optional lookups."""
        needed = (use.library for use in self.uses if use.library and not use.is_optional)
        return "CUDA" in self.languages or any(library.axis == "cuda" for library in needed)


def _languages_of_project(call: Call) -> set[str]:
    listed = {word for before, word in pairwise(call.arguments) if before not in _PROJECT_KEYWORDS}
    return listed - {*_PROJECT_KEYWORDS, "LANGUAGES"} or {"C", "CXX"}


def _library_uses(call: Call, own_targets: set[str]) -> Iterator[LibraryUse]:
    first, *rest = call.arguments
    match call.name:
        case "find_package" | "find_dependency" if first not in own_targets and is_known(first):
            yield LibraryUse(name=first, library=by_cmake_package(first), call=call)
        case "find_library" if rest:
            name = call.after("NAMES") or rest[0]
            yield LibraryUse(name=name, library=by_link_name(name), call=call)
        case "pkg_check_modules" | "pkg_search_module":
            for word in rest:
                if not _PKG_CONFIG_KEYWORDS.fullmatch(word):
                    name = re.split("[<>=]", word)[0]
                    yield LibraryUse(
                        name=name, library=by_link_name(name) or by_cmake_package(name), call=call
                    )
        case "target_link_libraries" | "link_libraries":
            items = rest if call.name == "target_link_libraries" else call.arguments
            for name in (name for item in items for name in _linked_names(item) if name not in own_targets):
                library = by_link_name(name.removeprefix("${").removesuffix("}"))
                if library or (is_known(name) and not name.startswith("PkgConfig::")):
                    yield LibraryUse(name=name, library=library, call=call)
        case "add_library" | "add_executable" | "set_target_properties" | "set_property":
            default = call.settings.get("CMAKE_CUDA_RUNTIME_LIBRARY", "")
            if (call.after("CUDA_RUNTIME_LIBRARY") or default).lower() == "shared":
                yield LibraryUse(name="cudart", library=known_libraries()["cudart"], call=call)


def _linked_names(item: str) -> list[str]:
    """Return the libraries in one item of `target_link_libraries`: none for a keyword, a flag or a file."""
    if (guard := re.match(r"\$<\$<BOOL:([^$<>]*)>:", item)) and is_on(guard[1]) is False:
        return []
    if "$<" in item:
        return re.findall(r"\b\w+::[\w+-]+", item)
    if _LINK_KEYWORDS.fullmatch(item) or "/" in item or (item.startswith("-") and not item.startswith("-l")):
        return []
    return [name for name in item.split(";") if name]

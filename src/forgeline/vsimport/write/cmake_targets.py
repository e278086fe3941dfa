"""The CMake commands that describe one target or build step."""

import hashlib
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import PurePosixPath

from forgeline.cuda import Arch
from forgeline.vsimport.cmake_model import Copy, File, Language, Module, Option, Protoc, Source, Target
from forgeline.vsimport.write import cmake_syntax as cmake
from forgeline.vsimport.write.cmake_syntax import Command, each
from forgeline.vsimport.write.source_tree import Layout

_LANGUAGES = {".c": "C", ".cu": "CUDA", ".cc": "CXX", ".cpp": "CXX", ".cxx": "CXX"}
_PROPERTIES = {"define": "COMPILE_DEFINITIONS", "include": "INCLUDE_DIRECTORIES", "flag": "COMPILE_OPTIONS"}
_COMMANDS = {
    "COMPILE_DEFINITIONS": "target_compile_definitions",
    "INCLUDE_DIRECTORIES": "target_include_directories",
    "COMPILE_OPTIONS": "target_compile_options",
}
# CMake drops or splits a definition with one of these, or nvcc does, so it goes through a header instead.
_AWKWARD_MACRO = re.compile(r"^\w+\(|[#;,\[\]$\\`']")


@dataclass(frozen=True, kw_only=True)
class Writer:
    layout: Layout
    arch_lists: Mapping[tuple[tuple[Arch, ...], str], str]
    """The variable for each list of architectures, by the list and the format that it is for."""
    shared_files: frozenset[File]
    """The sources that several targets compile."""

    def step(self, step: Protoc | Copy) -> list[Command]:
        outputs = [self.layout.word(File(output, generated=True)) for output in step.outputs]
        if isinstance(step, Copy):
            return [
                Command("configure_file", "", (self.layout.word(File(step.source)), *outputs, "COPYONLY"))
            ]
        proto, out = self.layout.word(File(step.proto)), self.layout.path(File(step.out, generated=True))
        lines = (
            f"OUTPUT {' '.join(outputs)}",
            f'COMMAND "${{CMAKE_COMMAND}}" -E make_directory "{out}"',
            f'COMMAND protobuf::protoc "--cpp_out={out}"',
            *(f'        "--proto_path={self.layout.path(File(folder))}"' for folder in step.proto_paths),
            f"        {proto}",
            f"DEPENDS {proto}",
            "VERBATIM",
        )
        return [Command("add_custom_command", "", lines), *each("list", "APPEND generated_files", outputs)]

    def declarations(self, target: Target) -> list[Command]:
        """These come before all else that names the target."""
        own = {
            "executable": Command("add_executable", target.name),
            "shared": Command("add_library", f"{target.name} SHARED"),
            "static": Command("add_library", f"{target.name} STATIC"),
        }[target.kind]
        modules = [
            Command("add_library", f"{_module_name(target, module)} OBJECT") for module in target.modules
        ]
        return [own, *modules] if target.sources else modules

    def target(self, target: Target, *, after_steps: bool) -> Iterator[Command]:
        if target.sources:
            yield from self._compilation(target.name, target.sources, target, after_steps)
            yield from self._linking(target)
        for module in target.modules:
            yield from self._module(target, module, after_steps)
        for name, file in sorted(target.installed.items()):
            yield self._install(self.layout.word(file), file.path.name, name)

    def _linking(self, target: Target) -> Iterator[Command]:
        private = f"{target.name} PRIVATE"
        yield from each("target_compile_features", private, target.features)
        outside = (name for library in target.libraries for name in library.targets)
        yield from each("target_link_libraries", private, (*target.links, *outside))
        yield from each("target_link_options", private, target.link_options)
        properties = {key: cmake.word(value) for key, value in target.properties.items()}
        if target.output_name != target.name:
            properties["OUTPUT_NAME"] = cmake.word(target.output_name)
        if target.has_device_code:
            properties["CUDA_ARCHITECTURES"] = f'"${{{self.arch_lists[target.archs, ""]}}}"'
        pairs = (f"{key} {value}" for key, value in properties.items())
        yield from each("set_target_properties", f"{target.name} PROPERTIES", pairs)
        yield Command("install", f"TARGETS {target.name}")

    def _module(self, target: Target, module: Module, after_steps: bool) -> Iterator[Command]:
        name = _module_name(target, module)
        yield from self._compilation(name, [module.source], target, after_steps)
        archs = self.arch_lists[module.archs, module.format]
        properties = (
            f"CUDA_{module.format.removesuffix('-ir').upper()}_COMPILATION ON",
            f'CUDA_ARCHITECTURES "${{{archs}}}"',
        )
        yield Command("set_target_properties", f"{name} PROPERTIES", properties)
        yield self._install(f'"$<TARGET_OBJECTS:{name}>"', "", module.installed_as)

    def _install(self, cmake_file: str, file_name: str, installed_as: str) -> Command:
        path = PurePosixPath(installed_as)
        head = f"DESTINATION {cmake.word(str(path.parent))}"
        if path.name == file_name:
            return Command("install", "FILES", (cmake_file,), is_whole=False, tail=head)
        return Command("install", "FILES", (cmake_file, head, f"RENAME {cmake.word(path.name)}"))

    def _compilation(
        self, name: str, sources: Sequence[Source], target: Target, after_steps: bool
    ) -> Iterator[Command]:
        yield from each(
            "target_sources", f"{name} PRIVATE", (self.layout.word(source.file) for source in sources)
        )
        shared = _shared_options(sources)
        arguments: dict[str, list[str]] = {key: [] for key in _COMMANDS}
        for option in dict.fromkeys(option for options in shared.values() for option in options):
            languages = [language for language, options in shared.items() if option in options]
            for key, text, only in self._spellings(option, languages):
                guard = f"$<COMPILE_LANGUAGE:{','.join(only)}>" if len(only) < len(shared) else ""
                arguments[key].append(cmake.guarded(text, (option.guard, guard)))
        if folders := arguments.pop("INCLUDE_DIRECTORIES"):  # Their order counts, so they stay together.
            yield Command("target_include_directories", f"{name} PRIVATE", tuple(folders))
        for key, values in arguments.items():
            yield from each(_COMMANDS[key], f"{name} PRIVATE", values)
        for source in sources:
            yield from self._own_options(name, source, shared[source.language])
        for option in dict.fromkeys(option for source in sources for option in source.options):
            if header := _macro_header(option):
                macro, equals, value = str(option.value).partition("=")
                line = cmake.escaped(f"#define {macro} {value if equals else 1}\n").replace("\\;", ";")
                yield Command("write_header", f'"{header}" "{line}"')
        for spelling, file in target.forwarded.items():
            yield Command("forward_header", f"{name} {cmake.word(spelling)} {self.layout.word(file)}")
        if target.needs_declspec:
            yield Command("ignore_declspec", name)
        if after_steps:
            yield Command("add_dependencies", f"{name} generated_sources")

    def _own_options(self, name: str, source: Source, shared: list[Option]) -> Iterator[Command]:
        head = f"SOURCE {self.layout.word(source.file)}"
        if _LANGUAGES.get(source.file.path.suffix) != source.language:
            yield Command("set_property", f"{head} PROPERTY LANGUAGE {source.language}")
        # A source's properties are the same in every target that compiles it.
        only_here = f"$<STREQUAL:$<TARGET_PROPERTY:NAME>,{name}>" if source.file in self.shared_files else ""
        for option in source.options:
            for key, text, _ in self._spellings(option, [source.language]) if option not in shared else ():
                value = cmake.guarded(text, (option.guard, only_here))
                yield from each("set_property", f"{head} APPEND PROPERTY {key}", [value])

    def _spellings(
        self, option: Option, languages: list[Language]
    ) -> Iterator[tuple[str, str, list[Language]]]:
        """The property that takes an option, its text, and the languages that spell it so."""
        value = option.value
        text = self.layout.path(value) if isinstance(value, File) else cmake.escaped(value)
        header = _macro_header(option)
        if not header and option.kind in _PROPERTIES:
            yield _PROPERTIES[option.kind], text, languages
            return
        path = header or text
        # nvcc hands what follows -Xcompiler to a shell as it is.
        late = f"-idirafter{path}", f"-Xcompiler=-idirafter'{path}'"
        gcc, nvcc = late if option.kind == "late-include" else (f"--include={path}", f"--pre-include={path}")
        if hosts := [language for language in languages if language != "CUDA"]:
            yield "COMPILE_OPTIONS", gcc, list(hosts)
        if "CUDA" in languages:
            yield "COMPILE_OPTIONS", nvcc, ["CUDA"]


def _shared_options(sources: Sequence[Source]) -> dict[Language, list[Option]]:
    """For each language, the options that all its sources have."""
    shared: dict[Language, list[Option]] = {}
    for source in sources:
        own = set(source.options)
        shared[source.language] = [
            option for option in shared.get(source.language, source.options) if option in own
        ]
    return shared


def _macro_header(option: Option) -> str | None:
    text = str(option.value)
    if option.kind != "define" or not _AWKWARD_MACRO.search(text):
        return None
    name, digest = re.split(r"\W", text)[0], hashlib.sha256(text.encode()).hexdigest()[:8]
    return f"${{PROJECT_BINARY_DIR}}/macros/{name}-{digest}.h"


def _module_name(target: Target, module: Module) -> str:
    return re.sub(
        r"[^\w.+-]", "_", f"{target.name}_{PurePosixPath(module.installed_as).name}", flags=re.ASCII
    )

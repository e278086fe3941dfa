"""Generate the CMake commands for one target or build step."""

import hashlib
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import PurePosixPath

from forgeline.cuda import Arch
from forgeline.vsimport.cmake_model import (
    CMakeLanguage,
    CMakeSource,
    CMakeTarget,
    CompileOption,
    CopyStep,
    GpuModule,
    ProtocStep,
    TreePath,
)
from forgeline.vsimport.write import cmake_syntax as cmake
from forgeline.vsimport.write.cmake_syntax import GeneratedCommand, per_value
from forgeline.vsimport.write.source_tree import SourceTree

_LANGUAGES = {".c": "C", ".cu": "CUDA", ".cc": "CXX", ".cpp": "CXX", ".cxx": "CXX"}
_PROPERTIES = {"define": "COMPILE_DEFINITIONS", "include": "INCLUDE_DIRECTORIES", "flag": "COMPILE_OPTIONS"}
_COMMANDS = {
    "COMPILE_DEFINITIONS": "target_compile_definitions",
    "INCLUDE_DIRECTORIES": "target_include_directories",
    "COMPILE_OPTIONS": "target_compile_options",
}
# CMake drops or splits a definition with one of these, or nvcc does, so it goes through a header instead.
_NEEDS_HEADER = re.compile(r"^\w+\(|[#;,\[\]$\\`']")


@dataclass(frozen=True, kw_only=True)
class TargetWriter:
    tree: SourceTree
    arch_lists: Mapping[tuple[tuple[Arch, ...], str], str]
    """The variable for each list of architectures, by the list and the format that it is for."""
    shared_files: frozenset[TreePath]
    """The sources that several targets compile."""

    def step_commands(self, step: ProtocStep | CopyStep) -> list[GeneratedCommand]:
        outputs = [self.tree.argument(TreePath(output, generated=True)) for output in step.outputs]
        if isinstance(step, CopyStep):
            return [
                GeneratedCommand(
                    "configure_file", "", (self.tree.argument(TreePath(step.source)), *outputs, "COPYONLY")
                )
            ]
        proto, out = (
            self.tree.argument(TreePath(step.proto)),
            self.tree.path(TreePath(step.out, generated=True)),
        )
        lines = (
            f"OUTPUT {' '.join(outputs)}",
            f'COMMAND "${{CMAKE_COMMAND}}" -E make_directory "{out}"',
            f'COMMAND protobuf::protoc "--cpp_out={out}"',
            *(f'        "--proto_path={self.tree.path(TreePath(folder))}"' for folder in step.proto_paths),
            f"        {proto}",
            f"DEPENDS {proto}",
            "VERBATIM",
        )
        return [
            GeneratedCommand("add_custom_command", "", lines),
            *per_value("list", "APPEND generated_files", outputs),
        ]

    def declarations(self, target: CMakeTarget) -> list[GeneratedCommand]:
        """The commands that declare the target, which must precede all others that name it."""
        main = {
            "executable": GeneratedCommand("add_executable", target.name),
            "shared": GeneratedCommand("add_library", f"{target.name} SHARED"),
            "static": GeneratedCommand("add_library", f"{target.name} STATIC"),
        }[target.kind]
        modules = [
            GeneratedCommand("add_library", f"{_module_name(target, module)} OBJECT")
            for module in target.modules
        ]
        return [main, *modules] if target.sources else modules

    def target_commands(self, target: CMakeTarget, *, after_steps: bool) -> Iterator[GeneratedCommand]:
        if target.sources:
            yield from self._compile_commands(target.name, target.sources, target, after_steps)
            yield from self._link_commands(target)
        for module in target.modules:
            yield from self._module_commands(target, module, after_steps)
        for name, file in sorted(target.installed.items()):
            yield self._install_command(self.tree.argument(file), file.path.name, name)

    def _link_commands(self, target: CMakeTarget) -> Iterator[GeneratedCommand]:
        private = f"{target.name} PRIVATE"
        yield from per_value("target_compile_features", private, target.features)
        external = (name for library in target.libraries for name in library.targets)
        yield from per_value("target_link_libraries", private, (*target.links, *external))
        yield from per_value("target_link_options", private, target.link_options)
        properties = {key: cmake.argument(value) for key, value in target.properties.items()}
        if target.output_name != target.name:
            properties["OUTPUT_NAME"] = cmake.argument(target.output_name)
        if target.has_device_code:
            properties["CUDA_ARCHITECTURES"] = f'"${{{self.arch_lists[target.archs, ""]}}}"'
        pairs = (f"{key} {value}" for key, value in properties.items())
        yield from per_value("set_target_properties", f"{target.name} PROPERTIES", pairs)
        yield GeneratedCommand("install", f"TARGETS {target.name}")

    def _module_commands(
        self, target: CMakeTarget, module: GpuModule, after_steps: bool
    ) -> Iterator[GeneratedCommand]:
        name = _module_name(target, module)
        yield from self._compile_commands(name, [module.source], target, after_steps)
        archs = self.arch_lists[module.archs, module.format]
        properties = (
            f"CUDA_{module.format.removesuffix('-ir').upper()}_COMPILATION ON",
            f'CUDA_ARCHITECTURES "${{{archs}}}"',
        )
        yield GeneratedCommand("set_target_properties", f"{name} PROPERTIES", properties)
        yield self._install_command(f'"$<TARGET_OBJECTS:{name}>"', "", module.installed_as)

    def _install_command(self, cmake_file: str, file_name: str, installed_as: str) -> GeneratedCommand:
        path = PurePosixPath(installed_as)
        head = f"DESTINATION {cmake.argument(str(path.parent))}"
        if path.name == file_name:
            return GeneratedCommand("install", "FILES", (cmake_file,), is_atomic=False, tail=head)
        return GeneratedCommand("install", "FILES", (cmake_file, head, f"RENAME {cmake.argument(path.name)}"))

    def _compile_commands(
        self, name: str, sources: Sequence[CMakeSource], target: CMakeTarget, after_steps: bool
    ) -> Iterator[GeneratedCommand]:
        yield from per_value(
            "target_sources", f"{name} PRIVATE", (self.tree.argument(source.file) for source in sources)
        )
        shared = _shared_options(sources)
        arguments: dict[str, list[str]] = {key: [] for key in _COMMANDS}
        for option in dict.fromkeys(option for options in shared.values() for option in options):
            languages = [language for language, options in shared.items() if option in options]
            for key, text, only in self._spell_option(option, languages):
                guard = f"$<COMPILE_LANGUAGE:{','.join(only)}>" if len(only) < len(shared) else ""
                arguments[key].append(cmake.guard_argument(text, (option.guard, guard)))
        if folders := arguments.pop("INCLUDE_DIRECTORIES"):  # Order matters, so they stay together.
            yield GeneratedCommand("target_include_directories", f"{name} PRIVATE", tuple(folders))
        for key, values in arguments.items():
            yield from per_value(_COMMANDS[key], f"{name} PRIVATE", values)
        for source in sources:
            yield from self._per_source_commands(name, source, shared[source.language])
        for option in dict.fromkeys(option for source in sources for option in source.options):
            if header := _macro_header(option):
                macro, equals, value = str(option.value).partition("=")
                line = cmake.escape(f"#define {macro} {value if equals else 1}\n").replace("\\;", ";")
                yield GeneratedCommand("write_header", f'"{header}" "{line}"')
        for spelling, file in target.shim_headers.items():
            yield GeneratedCommand(
                "forward_header", f"{name} {cmake.argument(spelling)} {self.tree.argument(file)}"
            )
        if target.needs_declspec:
            yield GeneratedCommand("ignore_declspec", name)
        if after_steps:
            yield GeneratedCommand("add_dependencies", f"{name} generated_sources")

    def _per_source_commands(
        self, name: str, source: CMakeSource, shared: list[CompileOption]
    ) -> Iterator[GeneratedCommand]:
        head = f"SOURCE {self.tree.argument(source.file)}"
        if _LANGUAGES.get(source.file.path.suffix) != source.language:
            yield GeneratedCommand("set_property", f"{head} PROPERTY LANGUAGE {source.language}")
        # A source's properties are the same in every target that compiles it.
        only_here = f"$<STREQUAL:$<TARGET_PROPERTY:NAME>,{name}>" if source.file in self.shared_files else ""
        for option in source.options:
            for key, text, _ in self._spell_option(option, [source.language]) if option not in shared else ():
                value = cmake.guard_argument(text, (option.guard, only_here))
                yield from per_value("set_property", f"{head} APPEND PROPERTY {key}", [value])

    def _spell_option(
        self, option: CompileOption, languages: list[CMakeLanguage]
    ) -> Iterator[tuple[str, str, list[CMakeLanguage]]]:
        """Yield the CMake property for an option, its text, and the languages that use that spelling."""
        value = option.value
        text = self.tree.path(value) if isinstance(value, TreePath) else cmake.escape(value)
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


def _shared_options(sources: Sequence[CMakeSource]) -> dict[CMakeLanguage, list[CompileOption]]:
    """For each language, the options that all its sources have."""
    shared: dict[CMakeLanguage, list[CompileOption]] = {}
    for source in sources:
        own = set(source.options)
        shared[source.language] = [
            option for option in shared.get(source.language, source.options) if option in own
        ]
    return shared


def _macro_header(option: CompileOption) -> str | None:
    """The path of the header that defines a macro which cannot go on the command line, or None."""
    text = str(option.value)
    if option.kind != "define" or not _NEEDS_HEADER.search(text):
        return None
    name, digest = re.split(r"\W", text)[0], hashlib.sha256(text.encode()).hexdigest()[:8]
    return f"${{PROJECT_BINARY_DIR}}/macros/{name}-{digest}.h"


def _module_name(target: CMakeTarget, module: GpuModule) -> str:
    return re.sub(
        r"[^\w.+-]", "_", f"{target.name}_{PurePosixPath(module.installed_as).name}", flags=re.ASCII
    )

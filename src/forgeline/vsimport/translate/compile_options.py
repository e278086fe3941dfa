"""Collect a source file's macros, include folders and flags, translating cl's switches to GCC's."""

import os
import re
from dataclasses import dataclass, field
from pathlib import Path

from forgeline import nvcc
from forgeline.cuda import Arch
from forgeline.rules.import_ import MISSING_SOURCE, UNKNOWN_LIBRARY
from forgeline.scaffold.libraries import known_libraries
from forgeline.vsimport import external_libraries
from forgeline.vsimport.cmake_model import CMakeLanguage, CompileOption, TreePath
from forgeline.vsimport.msbuild import paths
from forgeline.vsimport.outcomes import TrackedSetting
from forgeline.vsimport.sources.includes import POSIX_HEADERS
from forgeline.vsimport.translate.context import TranslationContext

_WINDOWS_MACRO = re.compile(
    r"_*WIN(32|64|NT|DOWS|DLL)_*|_(CONSOLE|USRDLL|LIB|DLL|MBCS|MT|AFXDLL|WIN32_WINNT|WIN32_IE|ITERATOR_DEBUG_LEVEL)"
    r"|_?UNICODE|_(CRT|SCL|ATL|WINSOCK|SILENCE|SECURE)_\w+|WINVER|NOMINMAX|WIN32_LEAN_AND_MEAN|VC_EXTRALEAN"
    r"|OS_WINNT|C_MSVC|_MSC_VER|_TIMESPEC_DEFINED|HAVE_STRUCT_TIMESPEC|PTW32_\w+"
)
_FEATURE_MACRO = re.compile(r"(?:(?:USE|HAVE|HAS|WITH|ENABLE)_)?([A-Z0-9]+)(_[A-Z]+)?")
_BLAS_MACRO = re.compile(r"(\w*(?:USE|HAVE|HAS|WITH|ENABLE)_)(MKL|OPENBLAS)(=1)?")
_TOOLKIT_TEST = re.compile(r"Cuda\w*Version\)'\s*==\s*'(\d+\.\d+)'", re.IGNORECASE)
_EXPORT = re.compile(r"_?_declspec\s*\(\s*dll(ex|im)port\s*\)")

# cl switches that an import translates itself. `nvcc.translate_msvc_flag` translates all others.
_MSVC_SWITCHES = {
    r"Gy": "-ffunction-sections",
    r"Gw": "-fdata-sections",
    r"J": "-funsigned-char",
    r"Zp(\d+)": r"-fpack-struct=\1",
    r"fp:strict": "-frounding-math",
    r"UndefIntOverflow-": "-fwrapv",
    r"arch:AVX512": "-march=x86-64-v4",
    r"(analyze|Zm|guard:|\w+-charset:|experimental:|Y[cu]|Qpar|Qspectre|F[AaeR]).*|FC": "",
}


@dataclass
class OptionCollector:
    """Collects one file's options. Each method records the outcome of the setting that it is given."""

    context: TranslationContext
    language: CMakeLanguage
    found: dict[CompileOption, TrackedSetting] = field(default_factory=dict)
    features: set[str] = field(default_factory=set)
    archs: set[Arch] = field(default_factory=set)
    relocatable: bool = False
    link_time: bool = False
    runtime: str = ""
    """The CUDA runtime, if a setting asks for one: None, Shared or Static."""
    module_format: str = ""
    output: str = ""
    """The name that a setting gives the compiled file, unless that is an object file."""

    def add(self, option: CompileOption, setting: TrackedSetting) -> None:
        self.found.setdefault(option, setting)

    def define(self, text: str, setting: TrackedSetting) -> None:
        """Add a macro. If it is kept, its outcome is recorded later: it may switch on __declspec."""
        text = text.replace('\\"', '"')
        text = text[1:-1] if re.fullmatch(r'"\w.*"', text) else text
        text = re.sub(r"^(\w+)#", r"\1=", text)
        name = macro_name(text)
        feature, blas = _FEATURE_MACRO.fullmatch(name), _BLAS_MACRO.fullmatch(text)
        toolkit = _TOOLKIT_TEST.search(setting.source.condition) if setting.source else None
        if not name.isidentifier() or not text.isprintable():
            setting.mark_needs_person("this is not a macro definition")
        elif _WINDOWS_MACRO.fullmatch(name):
            setting.mark_dropped("Windows only: it tells the sources or the SDK about Windows")
        elif feature and feature[1].lower() in self.context.excluded:
            setting.mark_dropped(f"--without {feature[1].lower()}")
        elif _EXPORT.search(text):
            self.add(CompileOption("define", _EXPORT.sub("", text).strip()), setting)
            setting.mark_repaired("defined without __declspec, which GCC lacks")
        elif blas and any(library.axis == "blas" for library in self.context.libraries):
            self.add(
                CompileOption("define", f"{blas[1]}MKL{blas[3] or ''}", "$<NOT:${WITH_OPENBLAS}>"), setting
            )
            self.add(
                CompileOption("define", f"{blas[1]}OPENBLAS{blas[3] or ''}", "${WITH_OPENBLAS}"), setting
            )
        elif toolkit:
            self.add(CompileOption("define", text, f"$<STREQUAL:${{CUDA_RELEASE}},{toolkit[1]}>"), setting)
        else:
            self.add(CompileOption("define", text), setting)

    def undefine(self, name: str, setting: TrackedSetting) -> None:
        self.add_flag(f"-U{name}", setting)

    def add_include(self, text: str, setting: TrackedSetting) -> None:
        text, context = text.replace('"', ""), self.context
        path = context.locate(text)
        library = path and external_libraries.by_folder(_unshared_part(path, context.configuration.folder))
        if path is None:
            _use_external_folder(text, setting, context)
        elif any(file.startswith(f"{path}/".lower()) for file in context.generated):
            self.add(CompileOption("include", TreePath(path, generated=not paths.exists(path))), setting)
            setting.mark_translated("an include folder, with its generated files in the build folder")
        elif library and not paths.exists(path):
            context.use(library, setting)
        elif not paths.exists(path):
            setting.mark_dropped("the folder does not exist")
        elif ports := sorted(name for name in POSIX_HEADERS if paths.is_file(path / name)):
            self.add(CompileOption("late-include", TreePath(path)), setting)
            setting.mark_repaired(f"searched last, so that Linux's own {ports[0]} is found first")
        elif library and library in context.libraries and _holds_windows_binaries(path.parent):
            setting.mark_repaired(f"the headers of conda-forge's {library.name} replace this Windows copy")
        else:
            self.add(CompileOption("include", TreePath(path)), setting)
            setting.mark_translated("an include folder")

    def force_include(self, text: str, setting: TrackedSetting) -> None:
        folders = [o.value.path for o in self.found if o.kind == "include" and isinstance(o.value, TreePath)]
        candidates = (paths.locate(text, folder) for folder in (self.context.configuration.folder, *folders))
        if file := next(filter(None, map(self.context.file, candidates)), None):
            self.add(CompileOption("forced-include", file), setting)
            setting.mark_translated("included before the source")
        elif external_libraries.is_windows_header(text):
            setting.mark_dropped("Windows only: Linux has no such header")
        elif re.fullmatch(r"c?(std\w+|string|math|assert|limits)(\.h)?", text):
            self.add_flag(f"--{'pre-' * (self.language == 'CUDA')}include={text}", setting)
        else:
            setting.mark_needs_person("the header is not in the project", MISSING_SOURCE)

    def add_flag(self, word: str, setting: TrackedSetting, guard: str = "") -> None:
        if word.isprintable() and not re.search(r"[;\[\]]|\$[({<]", word):
            self.add(CompileOption("flag", word, guard), setting)
            setting.mark_translated(word)
        else:
            setting.mark_needs_person("CMake cannot pass this option on unchanged")

    def set_standard(self, name: str, setting: TrackedSetting) -> None:
        level = re.fullmatch(r"c(\+\+)?(99|11|14|17|20|23)", name.replace("latest", "23"))
        if not level:
            setting.mark_needs_person("this language standard is not known")
        elif bool(level[1]) != (self.language == "C"):
            self.features.add(feature := f"{self.language.lower()}_std_{level[2]}")
            setting.mark_translated(feature)

    def add_host_switches(self, words: list[str], whole: TrackedSetting, *, as_parts: bool) -> None:
        """Translate cl switches. `as_parts` records each separately, for a free-text setting."""
        pending = iter(words)
        for word in pending:
            separate = re.fullmatch(r"[/-](D|I|U|FI|w[deo1-4]|external:I)", word)
            switch = word + next(pending, "") if separate else word
            self._add_host_switch(switch, whole.part(switch, written_as=word) if as_parts else whole)

    def _add_host_switch(self, word: str, setting: TrackedSetting) -> None:
        name = word[1:] if word.startswith(("/", "-")) else ""
        handlers = {
            "D": self.define,
            "I": self.add_include,
            "external:I": self.add_include,
            "U": self.undefine,
            "FI": self.force_include,
            "std:": self.set_standard,
        }
        override = next(
            (m.expand(gcc) for key, gcc in _MSVC_SWITCHES.items() if (m := re.fullmatch(key, name))), None
        )
        gcc = nvcc.translate_msvc_flag(f"/{name}") if override is None else override.split()
        if override is None and (prefix := next(filter(name.startswith, handlers), None)):
            handlers[prefix](name.removeprefix(prefix), setting)
        elif name in ("TC", "TP"):
            setting.mark_translated("the file's LANGUAGE")
        elif gcc is None:
            setting.mark_needs_person("this switch of cl is not known")
        else:
            self._add_gcc_flags(gcc, setting)

    def _add_gcc_flags(self, flags: list[str], setting: TrackedSetting) -> None:
        if flags in (["-O2"], ["-g"]) or (flags == ["-O0"] and self.context.mode.build_type != "Release"):
            setting.mark_translated("follows CMake's build type")
        elif flags == ["-Werror"]:
            setting.mark_dropped("GCC's warnings differ from MSVC's, so warnings are not made errors")
        elif not flags:
            setting.mark_dropped("Windows only: an MSVC switch that GCC does not need")
        else:
            for flag in flags:
                self.add_flag(f"-Xcompiler={flag}" if self.language == "CUDA" else flag, setting)
        if "-fopenmp" in flags:
            self.context.use(known_libraries()["openmp"], setting)


def macro_name(definition: str) -> str:
    return re.split(r"[=(]", definition)[0]


def _use_external_folder(text: str, setting: TrackedSetting, context: TranslationContext) -> None:
    """Map a folder of the Windows machine to the library that is installed there."""
    unset = setting.source.unset if setting.source and text.startswith(("\\", "/")) else ()
    excluded = (external_libraries.by_location_property(name) for name in unset)
    if external_libraries.is_visual_studio_folder(text):
        setting.mark_dropped("Windows only: a folder of Visual Studio or the Windows SDK")
    elif library := external_libraries.by_folder(text) or next(filter(None, excluded), None):
        context.use(library, setting)
    else:
        hint = f"; not set: {', '.join(f'$({name})' for name in dict.fromkeys(unset))}" if unset else ""
        setting.mark_needs_person(f"the folder is outside the project{hint}", UNKNOWN_LIBRARY)


def _unshared_part(path: Path, folder: Path) -> str:
    """The part of a path that it does not share with the project's folder."""
    return str(path.relative_to(os.path.commonpath([path, folder])))


def _holds_windows_binaries(folder: Path) -> bool:
    return any(next(folder.glob(f"{'*/' * depth}*.lib"), None) for depth in range(1, 4))

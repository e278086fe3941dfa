"""What one source file is compiled with: the part that cl and nvcc share."""

import re
from dataclasses import dataclass, field
from pathlib import Path

from forgeline import nvcc
from forgeline.cuda import Arch
from forgeline.rules.import_ import MISSING_SOURCE, UNKNOWN_LIBRARY
from forgeline.scaffold.libraries import libraries
from forgeline.vsimport import external_libraries
from forgeline.vsimport.cmake_model import File, Language, Option
from forgeline.vsimport.msbuild import paths
from forgeline.vsimport.outcomes import Subject
from forgeline.vsimport.sources.includes import POSIX_HEADERS
from forgeline.vsimport.translate.context import Context

_WINDOWS_MACRO = re.compile(
    r"_*WIN(32|64|NT|DOWS|DLL)_*|_(CONSOLE|USRDLL|LIB|DLL|MBCS|MT|AFXDLL|WIN32_WINNT|WIN32_IE|ITERATOR_DEBUG_LEVEL)"
    r"|_?UNICODE|_(CRT|SCL|ATL|WINSOCK|SILENCE|SECURE)_\w+|WINVER|NOMINMAX|WIN32_LEAN_AND_MEAN|VC_EXTRALEAN"
    r"|OS_WINNT|C_MSVC|_MSC_VER|_TIMESPEC_DEFINED|HAVE_STRUCT_TIMESPEC|PTW32_\w+"
)
_FEATURE_MACRO = re.compile(r"(?:(?:USE|HAVE|HAS|WITH|ENABLE)_)?([A-Z0-9]+)(_[A-Z]+)?")
_BLAS_MACRO = re.compile(r"(\w*(?:USE|HAVE|HAS|WITH|ENABLE)_)(MKL|OPENBLAS)(=1)?")
_TOOLKIT_TEST = re.compile(r"Cuda\w*Version\)'\s*==\s*'(\d+\.\d+)'", re.IGNORECASE)
_EXPORT = re.compile(r"_?_declspec\s*\(\s*dll(ex|im)port\s*\)")

# Where an import knows more than a bare nvcc line does. `nvcc.from_msvc` has the other switches.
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
class Options:
    """Gathers a file's options. Each method records the outcome of the setting that it is given."""

    context: Context
    language: Language
    found: dict[Option, Subject] = field(default_factory=dict)
    features: set[str] = field(default_factory=set)
    archs: set[Arch] = field(default_factory=set)
    relocatable: bool = False
    link_time: bool = False
    runtime: str = ""
    """The CUDA runtime, if a setting asks for one: None, Shared or Static."""
    module_format: str = ""
    output: str = ""
    """The name that a setting gives the compiled file, unless that is an object file."""

    def add(self, option: Option, subject: Subject) -> None:
        self.found.setdefault(option, subject)

    def define(self, text: str, subject: Subject) -> None:
        """The outcome of a macro that is kept is left open: the sources may yet show it to be harmful."""
        text = text.replace('\\"', '"')
        text = text[1:-1] if re.fullmatch(r'"\w.*"', text) else text
        text = re.sub(r"^(\w+)#", r"\1=", text)
        name = macro_name(text)
        feature, blas = _FEATURE_MACRO.fullmatch(name), _BLAS_MACRO.fullmatch(text)
        toolkit = _TOOLKIT_TEST.search(subject.source.condition) if subject.source else None
        if not name.isidentifier() or not text.isprintable():
            subject.needs_person("this is not a macro definition")
        elif _WINDOWS_MACRO.fullmatch(name):
            subject.dropped("Windows only: it tells the sources or the SDK about Windows")
        elif feature and feature[1].lower() in self.context.excluded:
            subject.dropped(f"--without {feature[1].lower()}")
        elif _EXPORT.search(text):
            self.add(Option("define", _EXPORT.sub("", text).strip()), subject)
            subject.repaired("defined without __declspec, which GCC lacks")
        elif blas and any(library.axis == "blas" for library in self.context.libraries):
            self.add(Option("define", f"{blas[1]}MKL{blas[3] or ''}", "$<NOT:${WITH_OPENBLAS}>"), subject)
            self.add(Option("define", f"{blas[1]}OPENBLAS{blas[3] or ''}", "${WITH_OPENBLAS}"), subject)
        elif toolkit:
            self.add(Option("define", text, f"$<STREQUAL:${{CUDA_RELEASE}},{toolkit[1]}>"), subject)
        else:
            self.add(Option("define", text), subject)

    def undefine(self, name: str, subject: Subject) -> None:
        self.flag(f"-U{name}", subject)

    def include(self, text: str, subject: Subject) -> None:
        text, context = text.replace('"', ""), self.context
        path = context.locate(text)
        library = path and external_libraries.by_folder(_beyond(path, context.configuration.folder))
        if path is None:
            _use_outside_folder(text, subject, context)
        elif any(file.startswith(f"{path}/".lower()) for file in context.generated):
            self.add(Option("include", File(path, generated=not paths.exists(path))), subject)
            subject.translated("an include folder, with its generated files in the build folder")
        elif library and not paths.exists(path):
            context.use(library, subject)
        elif not paths.exists(path):
            subject.dropped("the folder does not exist")
        elif ports := sorted(name for name in POSIX_HEADERS if paths.is_file(path / name)):
            self.add(Option("late-include", File(path)), subject)
            subject.repaired(f"searched last, so that Linux's own {ports[0]} is found first")
        elif library and library in context.libraries and _holds_windows_binaries(path.parent):
            subject.repaired(f"the headers of conda-forge's {library.name} replace this Windows copy")
        else:
            self.add(Option("include", File(path)), subject)
            subject.translated("an include folder")

    def force_include(self, text: str, subject: Subject) -> None:
        folders = [o.value.path for o in self.found if o.kind == "include" and isinstance(o.value, File)]
        candidates = (paths.locate(text, folder) for folder in (self.context.configuration.folder, *folders))
        if file := next(filter(None, map(self.context.file, candidates)), None):
            self.add(Option("forced-include", file), subject)
            subject.translated("included before the source")
        elif external_libraries.is_windows_header(text):
            subject.dropped("Windows only: Linux has no such header")
        elif re.fullmatch(r"c?(std\w+|string|math|assert|limits)(\.h)?", text):
            self.flag(f"--{'pre-' * (self.language == 'CUDA')}include={text}", subject)
        else:
            subject.needs_person("the header is not in the project", MISSING_SOURCE)

    def flag(self, word: str, subject: Subject, guard: str = "") -> None:
        if word.isprintable() and not re.search(r"[;\[\]]|\$[({<]", word):
            self.add(Option("flag", word, guard), subject)
            subject.translated(word)
        else:
            subject.needs_person("CMake cannot pass this option on unchanged")

    def standard(self, name: str, subject: Subject) -> None:
        level = re.fullmatch(r"c(\+\+)?(99|11|14|17|20|23)", name.replace("latest", "23"))
        if not level:
            subject.needs_person("this language standard is not known")
        elif bool(level[1]) != (self.language == "C"):
            self.features.add(feature := f"{self.language.lower()}_std_{level[2]}")
            subject.translated(feature)

    def host_switches(self, words: list[str], whole: Subject, *, as_parts: bool) -> None:
        """Switches of cl. `as_parts` records each by itself, for a setting that is free text."""
        pending = iter(words)
        for word in pending:
            separate = re.fullmatch(r"[/-](D|I|U|FI|w[deo1-4]|external:I)", word)
            switch = word + next(pending, "") if separate else word
            self._host_switch(switch, whole.part(switch, found_by=word) if as_parts else whole)

    def _host_switch(self, word: str, subject: Subject) -> None:
        name = word[1:] if word.startswith(("/", "-")) else ""
        takers = {
            "D": self.define,
            "I": self.include,
            "external:I": self.include,
            "U": self.undefine,
            "FI": self.force_include,
            "std:": self.standard,
        }
        own = next(
            (m.expand(gcc) for key, gcc in _MSVC_SWITCHES.items() if (m := re.fullmatch(key, name))), None
        )
        gcc = nvcc.from_msvc(f"/{name}") if own is None else own.split()
        if own is None and (prefix := next(filter(name.startswith, takers), None)):
            takers[prefix](name.removeprefix(prefix), subject)
        elif name in ("TC", "TP"):
            subject.translated("the file's LANGUAGE")
        elif gcc is None:
            subject.needs_person("this switch of cl is not known")
        else:
            self._gcc_flags(gcc, subject)

    def _gcc_flags(self, flags: list[str], subject: Subject) -> None:
        if flags in (["-O2"], ["-g"]) or (flags == ["-O0"] and self.context.slot.build_type != "Release"):
            subject.translated("follows CMake's build type")
        elif flags == ["-Werror"]:
            subject.dropped("GCC warns of other things than MSVC, so warnings are not made errors")
        elif not flags:
            subject.dropped("Windows only: a switch of MSVC that GCC has no need of")
        else:
            for flag in flags:
                self.flag(f"-Xcompiler={flag}" if self.language == "CUDA" else flag, subject)
        if "-fopenmp" in flags:
            self.context.use(libraries()["openmp"], subject)


def macro_name(definition: str) -> str:
    return re.split(r"[=(]", definition)[0]


def _use_outside_folder(text: str, subject: Subject, context: Context) -> None:
    """A folder of the Windows machine stands for the library that is installed there."""
    unset = subject.source.unset if subject.source and text.startswith(("\\", "/")) else ()
    excluded = (external_libraries.by_location_property(name) for name in unset)
    if external_libraries.is_visual_studios(text):
        subject.dropped("Windows only: a folder of Visual Studio or the Windows SDK")
    elif library := external_libraries.by_folder(text) or next(filter(None, excluded), None):
        context.use(library, subject)
    else:
        hint = f"; not set: {', '.join(f'$({name})' for name in dict.fromkeys(unset))}" if unset else ""
        subject.needs_person(f"the folder is outside the project{hint}", UNKNOWN_LIBRARY)


def _beyond(path: Path, folder: Path) -> str:
    """The part of a path that it does not share with the project's folder."""
    shared = next(base for base in (folder, *folder.parents) if path.is_relative_to(base))
    return str(path.relative_to(shared))


def _holds_windows_binaries(folder: Path) -> bool:
    return any(next(folder.glob(f"{'*/' * depth}*.lib"), None) for depth in range(1, 4))

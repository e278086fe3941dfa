"""Describes projects that are built with a plain Makefile."""

import re
import shlex
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from forgeline.findings import Finding
from forgeline.rules.init import CHECK_BUILD_SCRIPT
from forgeline.scaffold.detect import compile_flags as flags
from forgeline.scaffold.detect.build_system import BuildSystem, Trial
from forgeline.scaffold.detect.configuration import (
    Binary,
    Compilation,
    Configuration,
    LibraryUse,
    Metadata,
    Option,
    Place,
    Settings,
    TrialVariant,
    lines_of,
)
from forgeline.scaffold.detect.guessed_install import with_guessed_install
from forgeline.scaffold.libraries import by_cmake_package, by_link_name, known_libraries
from forgeline.scaffold.options import InitOptions
from forgeline.scaffold.project import BuildScript, VariantPart
from forgeline.scaffold.quoting import FromVariable, Value, quote_setting
from forgeline.scaffold.source_tree import MAKEFILES, SourceTree

_ASSIGNMENT = re.compile(r"(?:override\s+|export\s+)?([\w.-]+)\s*[:?]*=\s*(.*?)\s*$")
_CUDA_HOME = re.compile(r"CUDA_?(TOOLKIT_?)?(PATH|HOME|DIR|ROOT|INSTALL_PATH)(_DIR)?")
_COMPILER = re.compile(r"(.*[/-])?(g?cc|[gc]\+\+|clang(\+\+)?|gfortran|nvcc|mpi(cc|cxx|c\+\+))")
_SUFFIXES = {"cxx": (".cc", ".cpp", ".cxx", ".cu"), "fortran": (".f", ".f90", ".F", ".F90"), "c": (".c",)}
_SWITCHES = (("0", "1"), ("no", "yes"), ("false", "true"), ("OFF", "ON"))
_PLAIN_COMPILERS = (flags.LOAD_WRAPPERS, "wrap_plain_names", flags.WRAPPERS_ON_PATH)
_PLAIN_NVCC = (f'{flags.WRAP_NVCC} -L"${{PREFIX}}/lib"', 'ln -sfn . "${SRC_DIR}/override_flags/bin"')


class Make(BuildSystem):
    """A dry run shows the commands, and so the libraries and results, for each value of a variable."""

    name = "Make"

    def __init__(self, tree: SourceTree, options: InitOptions) -> None:
        super().__init__(tree, options)
        self.build_file = tree.folder / next(filter(tree.has, MAKEFILES))
        self._statements = lines_of(self.build_file)
        assignments = filter(None, (_ASSIGNMENT.match(line.text) for line in self._statements))
        self._variables = {found[1]: found[2] for found in reversed(list(assignments))}
        self._has_install = any(re.match(r"install\s*:", line.text) for line in self._statements)

    def read(self, settings: Settings, variant: TrialVariant) -> Configuration:
        found = self._describe([line.text for line in self._statements], settings, variant)
        switches = [one for name, one in found.options.items() if re.search("CUDA|GPU", name)]
        if switches and not any(one.is_on for one in switches):
            uses = [use for use in found.uses if use not in found.uses_of("cuda")]
            return replace(found, languages=found.languages - {"cuda"}, uses=uses, error="")
        return found

    def configure(self, trial: Trial) -> Configuration:
        workspace, part = trial.workspace, self._part(trial.variant)
        words = " ".join(quote_setting("", *item) for item in {**part.definitions, **trial.settings}.items())
        lines = [
            *part.setup,
            workspace.cd_to_project,
            f"make --dry-run --always-make --no-print-directory {words}",
        ]
        run = workspace.run(lines, trial.variant, trial.packages)
        commands = run.output.replace("\\\n", " ").splitlines()
        found = self._describe(commands, trial.settings, trial.variant)
        if not run.succeeded:
            return replace(found, error=workspace.explain(run))
        compilations = [_compilation(words, workspace.project) for words in _compiler_commands(commands)]
        outputs = [
            one.target for one in compilations if one.target and not one.target.endswith((".o", ".d", ".obj"))
        ]
        data = [name for name in outputs if name.endswith((".fatbin", ".cubin", ".ptx"))]
        archives = re.findall(r"\bar\s+-?\w+\s+(\S+\.a)\b", run.output)
        binaries = [_binary(name) for name in dict.fromkeys([*outputs, *archives]) if name not in data]
        found = replace(found, compilations=compilations, binaries=binaries)
        if self._has_install:
            return replace(found, binaries=[replace(binary, is_installed=True) for binary in binaries])
        return with_guessed_install(
            replace(found, installed={}), workspace, built_in=self.tree.subfolder, data=data
        )

    def script(self, main: Configuration) -> BuildScript:
        make = "make" if self.tree.subfolder == "." else f"make -C {self.tree.quoted_subfolder}"
        commands = [f'{make} --silent --jobs "${{CPU_COUNT}}" "${{options[@]}}"']
        if self._has_install:
            commands += [
                "# FILL IN: check that the Makefile takes its destination from one of these variables.",
                f'{make} install PREFIX="${{PREFIX}}" prefix="${{PREFIX}}" "${{options[@]}}"',
            ]
        else:
            commands.append('# FILL IN: copy whatever else belongs in the package into "${PREFIX}".')
        first = "# FILL IN: the Makefile's other variables, as NAME=VALUE.\noptions=()"
        return BuildScript(
            tools=("make",), first_options=first, option_prefix="", commands="\n".join(commands)
        )

    def use_wrappers(self, configuration: Configuration, *, nvcc: bool, host: bool) -> VariantPart:
        return VariantPart()  # `_part` already puts the wrappers on PATH

    def check(self, main: Configuration) -> Iterator[Finding]:
        yield main.place.finding(
            CHECK_BUILD_SCRIPT, "the build script is a guess at how to call this Makefile"
        )

    def _part(self, variant: TrialVariant) -> VariantPart:
        definitions: dict[str, Value] = {}
        for name, value in self._variables.items() if variant.has_cuda else ():
            if _CUDA_HOME.fullmatch(name):
                definitions[name] = FromVariable("SRC_DIR", "/override_flags")
            elif re.fullmatch(r"\S*/nvcc", value):
                definitions[name] = "nvcc"
        return VariantPart(setup=_PLAIN_COMPILERS + _PLAIN_NVCC * variant.has_cuda, definitions=definitions)

    def _describe(self, lines: Sequence[str], settings: Settings, variant: TrialVariant) -> Configuration:
        text = "\n".join(lines)
        has_nvcc = bool(re.search(r"(?i)(^|[\s/({])nvcc\b", text))
        found = Configuration(
            place=Place(self.build_file),
            variant=variant,
            metadata=Metadata(),
            languages=frozenset({*languages_of(self.tree), *["cuda"] * has_nvcc}),
            options={
                name: Option(value=settings.get(name, value), off_and_on=pair)
                for name, value in self._variables.items()
                for pair in _SWITCHES
                if value in pair
            },
            statements=self._statements,
            compilations=[Compilation(target="", flags=text, is_cuda=has_nvcc)],
            part=self._part(variant),
        )
        asked = " ".join(
            re.findall(r"pkg-config((?: +[\w.+-]+)+)", " ".join(one.text for one in self._statements))
        )
        own = set(re.findall(r"\blib([\w+-]+)\.(?:a|so)\b", text))
        names = [*re.findall(r"(?<![\w-])-l([\w+][\w.+-]*)", text), *re.findall(r" (\w[\w.+-]*)", asked)]
        uses = [linked_use(name, found) for name in names if name not in own and name != "ineinfo"]
        known = known_libraries()
        uses += [replace(linked_use("mpi", found), library=known["mpi"])] * bool(
            re.search(r"\bmpic(c|xx|\+\+)", text)
        )
        uses += [replace(linked_use("pkg-config", found), library=known["pkg-config"])] * bool(asked)
        found = replace(found, uses=uses)
        return replace(found, error="it needs CUDA" * (found.uses_cuda and not variant.has_cuda))


def languages_of(tree: SourceTree) -> list[str]:
    return [language for language, suffixes in _SUFFIXES.items() if tree.has_sources(*suffixes)]


def linked_use(name: str, found: Configuration) -> LibraryUse:
    """A dry run cannot tell whether a guessed package would do, so an unknown library counts as optional."""
    place = found.locate(rf"(-l|[\s\[(]){re.escape(name)}\b")
    library = by_link_name(name) or by_cmake_package(name)
    return LibraryUse(name=name, library=library, place=place, kind="linked" if library else "optional")


def _compiler_commands(lines: Iterable[str]) -> Iterator[list[str]]:
    for line in lines:
        with suppress(ValueError):
            words = shlex.split(line)
            start = next((n for n, word in enumerate(words) if _COMPILER.fullmatch(word)), None)
            if start is not None and "echo" not in words[:start]:
                yield words[start:]


def _compilation(words: list[str], folder: Path) -> Compilation:
    suffixes = tuple(suffix for own in _SUFFIXES.values() for suffix in own)
    return Compilation(
        target=words[words.index("-o") + 1] if "-o" in words[:-1] else "",
        flags=" ".join(words[1:]),
        sources=tuple(folder / word for word in words if word.endswith(suffixes)),
        is_cuda=words[0].endswith("nvcc"),
    )


def _binary(path: str) -> Binary:
    if re.search(r"\.so(\.|$)", path):
        return Binary(kind="shared", path=path, is_installed=False)
    return Binary(kind="static" if path.endswith(".a") else "program", path=path, is_installed=False)

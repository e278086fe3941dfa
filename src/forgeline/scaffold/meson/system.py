"""Configures a Meson project, and writes the Meson side of its build script."""

import re
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from pathlib import Path

from forgeline.conda.masking import mask
from forgeline.errors import ForgelineError, InputError
from forgeline.findings import Finding
from forgeline.rules.init import DOWNLOAD_REPLACED, DOWNLOADS_DURING_BUILD
from forgeline.scaffold.detect import compile_flags as flags
from forgeline.scaffold.detect.build_system import BuildSystem, Trial
from forgeline.scaffold.detect.configuration import (
    Compilation,
    Configuration,
    LibraryUse,
    Metadata,
    Option,
    Place,
    Settings,
    Statement,
    TrialVariant,
    lines_of,
)
from forgeline.scaffold.detect.guessed_install import installs_nothing, with_guessed_install
from forgeline.scaffold.detect.workspace import Workspace
from forgeline.scaffold.libraries import Library, by_cmake_package, by_link_name, known_libraries
from forgeline.scaffold.meson.introspection import with_introspection
from forgeline.scaffold.meson.wraps import pin_wrap
from forgeline.scaffold.options import InitOptions
from forgeline.scaffold.project import BUILD_FOLDER, BuildScript, RecipeSource, VariantPart
from forgeline.scaffold.quoting import quote_setting, quote_shell
from forgeline.scaffold.source_tree import SourceTree
from forgeline.util.files import display_path

_FIRST_OPTIONS = 'read -ra options <<< "${MESON_ARGS}"\noptions+=(--wrap-mode=nodownload)'
_LANGUAGES = {"c": "c", "cpp": "cxx", "fortran": "fortran", "cuda": "cuda"}
_SWITCH_VALUES = {"boolean": ("false", "true"), "feature": ("disabled", "enabled")}
_LOOKUP = re.compile(
    r"(?m)^(?:\S+\| )?(?:(?:Run|Build)-time dependency|Dependency|Library) (\S+).* found: (YES|NO)"
)
_ARGUMENTS = r"((?:'[^']*'|[^()']|\([^()]*\))*)"


class Meson(BuildSystem):
    name = "Meson"
    libraries: tuple[Library, ...] = (Library(name="meson", build=("meson",)),)

    def __init__(self, tree: SourceTree, options: InitOptions) -> None:
        super().__init__(tree, options)
        self.build_file = tree.folder / "meson.build"
        self.implied: tuple[str, ...] = ()
        """The arguments that another tool that drives Meson would pass."""
        self._output = ""
        self._wraps: dict[Path, tuple[tuple[RecipeSource, ...], tuple[str, ...], Finding]] = {}

    def read(self, settings: Settings, variant: TrialVariant) -> Configuration:
        """Every lookup counts, unless an option that is named after it is off."""
        text, options = self._text, self._options(settings)
        off = " ".join(name for name, one in options.items() if one.value in ("false", "disabled")).lower()
        declaration = "".join(re.findall(rf"\bproject\s*\({_ARGUMENTS}", text)[:1])
        if not declaration:
            fix = "Name the folder of the top meson.build."
            raise InputError("has no project() call", fix=fix, file=display_path(self.build_file))
        added = " ".join(re.findall(rf"\badd_languages\s*\({_ARGUMENTS}", text))
        named = re.findall(r"'(\w+)'", re.split(r"\w+\s*:", declaration)[0] + added)
        languages = frozenset(_LANGUAGES[name] for name in named if name in _LANGUAGES and name not in off)
        lookups = re.findall(r"\b(?:dependency|find_library)\s*\(\s*'([^']+)'", text)
        uses = [
            use for name in lookups if name.lower() not in off for use in self._uses_of(name, is_missing=True)
        ]
        found = Configuration(
            place=Place(self.build_file),
            variant=variant,
            metadata=Metadata(
                name="".join(re.findall(r"^\s*'([^']*)'", declaration)),
                version=_keyword("version", declaration),
                license=_keyword("license", declaration),
            ),
            languages=languages,
            options=options,
            uses=uses,
            statements=self._statements,
            compilations=[
                Compilation(target="", flags=re.sub(r"[',\[\]]", " ", text), is_cuda="cuda" in languages)
            ],
        )
        return replace(found, error="it needs CUDA" * (found.uses_cuda and not variant.has_cuda))

    def configure(self, trial: Trial) -> Configuration:
        workspace = trial.workspace
        arguments = [
            *map(quote_shell, self.implied),
            *(quote_setting("-D", *item) for item in trial.settings.items()),
        ]
        lines = [
            *flags.wrappers_by_environment(nvcc=trial.variant.has_cuda, host=False).setup,
            *(line for _, setup, _ in self._wraps.values() for line in setup),
            _FIRST_OPTIONS,
            workspace.cd_to_project,
            f'meson setup "$BUILD_DIR" "${{options[@]}}" {" ".join(arguments)}',
        ]
        run = workspace.run(lines, trial.variant, trial.packages)
        read = self.read(trial.settings, trial.variant)
        wraps = [self._wraps[path] for path in self._wraps_named_in(run.output) if path in self._wraps]
        found = Configuration(
            place=read.place,
            variant=trial.variant,
            error="" if run.succeeded else workspace.explain(run),
            metadata=read.metadata,
            languages=frozenset(_languages(run.output)),
            options=read.options,
            uses=list(self._uses(run.output)),
            statements=self._statements,
            part=VariantPart(setup=tuple(line for _, setup, _ in wraps for line in setup)),
            sources=tuple(source for sources, _, _ in wraps for source in sources),
            findings=tuple(finding for _, _, finding in wraps),
        )
        self._output = run.output
        if not run.succeeded:
            return found
        found = with_introspection(found, run)
        if not self.implied and installs_nothing(found):
            return with_guessed_install(found, workspace, built_in=BUILD_FOLDER)
        return found

    def supply(self, configuration: Configuration, workspace: Workspace) -> bool:
        """Pin the subprojects that it cannot do without."""
        new = [
            path
            for path in self._wraps_named_in(self._output)
            if path not in self._wraps and configuration.error
        ]
        for path in new:
            place = Place(path)
            try:
                sources, setup = pin_wrap(path, workspace)
                finding = place.finding(
                    DOWNLOAD_REPLACED, f"{path.stem} is now a pinned source of the recipe"
                )
            except ForgelineError as error:
                message = f"{path.stem} must be downloaded, and could not be pinned: {mask(error.message)}"
                sources, setup, finding = (), (), place.finding(DOWNLOADS_DURING_BUILD, message)
            self._wraps[path] = sources, setup, finding
        return bool(new)

    def script(self, main: Configuration) -> BuildScript:
        folder = "" if self.tree.subfolder == "." else f" {self.tree.quoted_subfolder}"
        commands = [
            f'meson setup {BUILD_FOLDER}{folder} "${{options[@]}}"',
            f'meson compile -C {BUILD_FOLDER} -j "${{CPU_COUNT}}"',
            *[f"meson install -C {BUILD_FOLDER}"] * (not main.is_install_guessed),
        ]
        return BuildScript(
            tools=("ninja", "pkg-config", "cmake"), first_options=_FIRST_OPTIONS, commands="\n".join(commands)
        )

    def shared_library_settings(self) -> Settings:
        return {"default_library": "shared"}

    @cached_property
    def _statements(self) -> list[Statement]:
        files = (
            path
            for path in self.tree.entries
            if path.name == "meson.build" and "subprojects" not in path.parts
        )
        ordered = sorted(files, key=lambda path: path != self.build_file)
        return [line for path in ordered if path.is_relative_to(self.tree.folder) for line in lines_of(path)]

    @cached_property
    def _text(self) -> str:
        return "\n".join(statement.text for statement in self._statements)

    def _options(self, settings: Settings) -> dict[str, Option]:
        """The options file is a list of literals, so it is known even where configuring fails."""
        paths = (self.tree.folder / name for name in ("meson.options", "meson_options.txt"))
        text = "\n".join(line.text for path in paths if path.is_file() for line in lines_of(path))
        options = {}
        for name, rest in re.findall(rf"\boption\s*\(\s*'([\w-]+)'{_ARGUMENTS}", text):
            kind = _keyword("type", rest)
            choices = re.findall(r"'([^']*)'", "".join(re.findall(r"\bchoices\s*:\s*\[([^\]]*)", rest)))
            usual = {"boolean": "true", "feature": "auto"}.get(kind, "".join(choices[:1]))
            value = (
                _keyword("value", rest) or "".join(re.findall(r"\bvalue\s*:\s*(true|false)", rest)) or usual
            )
            options[name] = Option(
                value=settings.get(name, value), choices=tuple(choices), off_and_on=_SWITCH_VALUES.get(kind)
            )
        return options

    def _uses(self, output: str) -> Iterator[LibraryUse]:
        errors = "\n".join(re.findall(r"ERROR: .*", output)).lower()
        lookups = {name: answer == "NO" for name, answer in _LOOKUP.findall(output)}
        lookups |= dict.fromkeys(
            re.findall(r"ERROR: .*(?:library|Dependency) ['\"]([^'\"]+)['\"] not found", output), True
        )
        lookups |= {"cuda": True} if re.search(r"language cuda .* not found", output) else {}
        for name, is_missing in lookups.items():
            is_needed = not is_missing or name.lower() in errors or f"subproject {name}" in output
            for use in self._uses_of(name, is_missing=is_missing):
                yield use if is_needed else replace(use, kind="optional")

    def _uses_of(self, name: str, *, is_missing: bool) -> Iterator[LibraryUse]:
        lines = (one.place for one in self._statements if f"'{name.lower()}'" in one.text.lower())
        use = LibraryUse(
            name=name, library=None, place=next(lines, Place(self.build_file)), is_missing=is_missing
        )
        if name.lower() in ("python", "python3"):
            yield replace(use, library=known_libraries()["python"])
            return
        yield replace(use, library=by_cmake_package(name) or by_link_name(name))
        if name.lower() == "cuda":
            modules = re.findall(
                r"'(\w+)'", " ".join(re.findall(rf"dependency\s*\(\s*'(?i:cuda)'{_ARGUMENTS}", self._text))
            )
            yield from (
                replace(use, name=one, library=found) for one in modules if (found := by_link_name(one))
            )

    def _wraps_named_in(self, output: str) -> list[Path]:
        names = re.findall(
            r"(?i)(?:fallback|executing) subproject '?([\w.+-]+)|Subproject\s+(\S+) is buildable", output
        )
        paths = (self.tree.folder / "subprojects" / f"{''.join(name)}.wrap" for name in names)
        asked = re.findall(r"\bsubproject\s*\(\s*'([\w.+-]+)'", self._text) * (
            "downloading is disabled" in output
        )
        more = (self.tree.folder / "subprojects" / f"{name}.wrap" for name in asked)
        return [path for path in dict.fromkeys([*paths, *more]) if path.is_file()]


def _keyword(name: str, arguments: str) -> str:
    return "".join(re.findall(rf"(?<!\w){name}\s*:\s*\[?\s*'([^']*)'\s*(?:[,\]]|$)", arguments)[:1])


def _languages(output: str) -> Iterator[str]:
    for name, pattern in (("c", "C"), ("cxx", r"C\+\+"), ("fortran", "Fortran"), ("cuda", "Cuda")):
        if re.search(rf"(?m)^(\S+\| )?{pattern} compiler for the host machine", output):
            yield name
    for name, program in (("fortran", "gfortran"), ("cuda", "nvcc")):
        if re.search(rf"ERROR: .*({program}|(?i:{name}) compiler)", output):
            yield name

"""Describes a setuptools project, by running its setup.py up to where it would build."""

import ast
import json
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from importlib import resources
from pathlib import Path
from typing import Any

from packaging.requirements import InvalidRequirement, Requirement

from forgeline.errors import InputError
from forgeline.scaffold.detect import compile_flags as flags
from forgeline.scaffold.detect.build_system import Trial
from forgeline.scaffold.detect.configuration import (
    Compilation,
    Configuration,
    LibraryUse,
    Metadata,
    Option,
    Place,
    PythonMetadata,
    Settings,
    TrialVariant,
    lines_of,
)
from forgeline.scaffold.detect.switches import CUDA, MPI
from forgeline.scaffold.libraries import by_link_name, known_libraries
from forgeline.scaffold.project import BuildScript, FeedstockSpec, VariantPart
from forgeline.scaffold.python.backend import PythonBackend
from forgeline.scaffold.python.package import PRETEND_VERSION, PythonProject
from forgeline.scaffold.quoting import quote_setting, quote_shell
from forgeline.scaffold.templating import render_template
from forgeline.util.files import display_path, read_text

_REPORTER = "setup_report.py"
_CUDA_HOME = 'export CUDA_HOME="${BUILD_PREFIX}"'
_ASSUME_GPU = 'export PYTHONPATH="${RECIPE_DIR}/assume_gpu"'
_SWITCH = re.compile(
    rf"(?!.*(HOME|PATH|ROOT|DIR|ARCH|FLAGS|VERSION|VISIBLE))\w*({CUDA.words}|{MPI.words})\w*"
)
_SWITCH_VALUES = (("OFF", "ON"), ("False", "True"), ("false", "true"), ("FALSE", "TRUE"))
_BUILD_MODULES = ("torch", "numpy", "Cython", "pybind11", "nanobind")


class Setuptools(PythonBackend):
    """Its options are the environment variables that setup.py reads."""

    name = "setuptools"

    def __init__(self, python: PythonProject) -> None:
        super().__init__(python)
        self.build_file = (
            python.tree.folder / "setup.py" if python.tree.has("setup.py") else python.pyproject.path
        )
        self._statements = lines_of(self.build_file)
        self._keywords, imported = _parse(self.build_file) if python.tree.has("setup.py") else ({}, [])
        python.require_to_build(_requirements(self._keywords, "setup_requires"))
        # Older projects import what they build with, and declare it nowhere.
        tools = (python.names.to_conda(name) for name in imported if name in _BUILD_MODULES)
        more = [python.library_for(name) for name in tools if name]
        self.libraries = tuple({one.name: one for one in (*more, *python.libraries)}.values())
        self.default_toolkits = python.toolkits  # PyTorch's, if that is among them
        self._uses_pytorch = any(library.name == "pytorch" for library in self.libraries)

    def read(self, settings: Settings, variant: TrialVariant) -> Configuration:
        keywords, suffixes = self._keywords, (".c", ".cc", ".cpp", *[".cu"] * variant.has_cuda)
        sources = [str(path) for path in self.tree.entries if path.suffix in suffixes]
        fields = {"name": "name", "version": "version", "summary": "description", "homepage": "url"}
        report: dict[str, Any] = {
            field: value for field, key in fields.items() if isinstance(value := keywords.get(key), str)
        }
        report |= {
            "requirements": _requirements(keywords, "install_requires"),
            "packages": list(self.python.pyproject.packages()),
            "extensions": [{"name": "", "sources": sources, "libraries": [], "flags": []}],
        }
        return self._describe(report, settings, variant, self.tree.folder)

    def configure(self, trial: Trial) -> Configuration:
        workspace, variant = trial.workspace, trial.variant
        workspace.write_recipe_files(
            {_REPORTER: resources.files(__package__).joinpath(_REPORTER).read_text("utf-8")}
        )
        variables = " ".join(quote_setting("", *item) for item in trial.settings.items())
        lines = [
            PRETEND_VERSION,
            *[_CUDA_HOME, "export TORCH_CUDA_ARCH_LIST=8.9"] * variant.has_cuda,
            workspace.cd_to_project,
            f'env {variables} "$PYTHON" "$RECIPE_DIR/{_REPORTER}" "$BUILD_DIR/report" {variant.has_cuda}'
            f" {quote_shell(self.python.pyproject.backend)}",
        ]
        run = workspace.run(lines, variant, self._with_pytorch_build(trial).packages)
        path = run.folder / "report"
        report = json.loads(path.read_bytes()) if path.is_file() else {}
        found = self._describe(report, trial.settings, variant, workspace.project)
        if run.succeeded:
            return replace(found, installed={})
        modules = re.findall(r"ModuleNotFoundError: No module named '(\w+)", run.output)
        return replace(
            found,
            error=workspace.explain(run),
            uses=[*found.uses, *(self._use_of_module(name, found) for name in modules)],
        )

    def script(self, main: Configuration) -> BuildScript:
        if not self._uses_pytorch:
            return self.python.script(tools=(), option_prefix="")
        first = 'export MAX_JOBS="${CPU_COUNT}"\noptions=()'
        return self.python.script(tools=("ninja",), option_prefix="", first_options=first)

    def obeys_cudaarchs(self, configuration: Configuration) -> bool:
        return self._uses_pytorch

    def use_wrappers(self, configuration: Configuration, *, nvcc: bool, host: bool) -> VariantPart:
        part = super().use_wrappers(configuration, nvcc=nvcc, host=host)
        named = f"export {'PYTORCH_NVCC' if self._uses_pytorch else 'NVCC'}={quote_shell(flags.NVCC_WRAPPER)}"
        return replace(part, setup=(*part.setup, *[named] * nvcc))

    def finish(self, project: FeedstockSpec, builds: Sequence[Configuration]) -> FeedstockSpec:
        project = super().finish(project, builds)
        has_wrapper = any(flags.WRAP_NVCC in part.setup for part in project.parts)
        return replace(project, architectures={}) if self._uses_pytorch and not has_wrapper else project

    def _use_of_module(self, name: str, found: Configuration) -> LibraryUse:
        package = self.python.names.providing(name)
        library = self.python.library_for(package) if package else None
        self.libraries += (library,) if library and library not in self.libraries else ()
        return LibraryUse(name=name, library=library, place=found.locate(rf"(import|from)\s+{name}\b"))

    def _describe(
        self, report: Mapping[str, Any], settings: Settings, variant: TrialVariant, folder: Path
    ) -> Configuration:
        extensions, known = report.get("extensions", ()), known_libraries()
        compilations = [one for extension in extensions for one in _compilations(extension, folder)]
        suffixes = {source.suffix for one in compilations for source in one.sources}
        found = Configuration(place=Place(self.build_file), statements=self._statements)
        names = (name for extension in extensions for name in extension["libraries"])
        uses = [
            LibraryUse(
                name=name, library=by_link_name(name), place=found.locate(re.escape(name)), kind="linked"
            )
            for name in names
            if not re.fullmatch(r"torch(_\w+)?|c10(_\w+)?", name)
        ]
        if self.tree.has_sources(".cu"):
            uses.append(LibraryUse(name="nvcc", library=known["cuda"], place=found.place, kind="optional"))
        # PyTorch loads some extensions as plain libraries, so only their packages can surely be imported.
        compiled = [extension["name"] for extension in extensions if not self._uses_pytorch]
        modules = [
            name for name in report.get("packages", ()) if "." not in name and not re.match("tests?$", name)
        ]
        found = replace(
            found,
            variant=variant,
            error="it needs CUDA" * (".cu" in suffixes and not variant.has_cuda),
            metadata=Metadata(
                **{key: report.get(key, "") for key in ("name", "version", "summary", "homepage")}
            ),
            python=PythonMetadata(
                requirements=tuple(report.get("requirements", ()))
                or self.python.pyproject.python.requirements,
                requires_python=report.get("requires_python", ""),
                entry_points=tuple(report.get("entry_points", ()))
                or self.python.pyproject.python.entry_points,
            ),
            languages=frozenset({"c", "cxx", *["cuda"] * (".cu" in suffixes)}),
            options={
                name: _option(settings.get(name, default))
                for name, default in report.get("variables", {}).items()
                if _SWITCH.fullmatch(name)
            },
            uses=uses,
            compilations=compilations,
            part=VariantPart(
                setup=(_CUDA_HOME,) * variant.has_cuda + (_ASSUME_GPU,) * report.get("asks_for_gpu", False)
            ),
            recipe_files={"assume_gpu/sitecustomize.py": render_template("assume_gpu.py", {})}
            if report.get("asks_for_gpu")
            else {},
        )
        return self._describe_package(found, [*modules, *compiled], abi3=report.get("abi3", False))


def _parse(path: Path) -> tuple[dict[str, Any], list[str]]:
    """The literal arguments of the call of setup(), and the modules that the file imports."""
    try:
        nodes = list(ast.walk(ast.parse(read_text(path))))
    except (SyntaxError, RecursionError, MemoryError) as error:
        message = f"is not valid Python: {getattr(error, 'msg', 'it is nested too deeply')}"
        line = getattr(error, "lineno", None)
        raise InputError(message, fix="Correct the file.", file=display_path(path), line=line) from error
    keywords = {}
    for call in (n for n in nodes if isinstance(n, ast.Call) and ast.unparse(n.func).endswith("setup")):
        for keyword in call.keywords:
            with suppress(ValueError, TypeError):
                keywords[keyword.arg or ""] = ast.literal_eval(keyword.value)
    modules = [alias.name for node in nodes if isinstance(node, ast.Import) for alias in node.names]
    modules += (node.module or "" for node in nodes if isinstance(node, ast.ImportFrom))
    return keywords, list(dict.fromkeys(name.partition(".")[0] for name in modules))


def _compilations(extension: Mapping[str, Any], folder: Path) -> Iterator[Compilation]:
    given: Any = extension["flags"]
    for is_cuda in (False, True):
        own = (
            given.get("nvcc" if is_cuda else "cxx", given.get("gcc", ()))
            if isinstance(given, dict)
            else given
        )
        if sources := tuple(
            folder / name for name in extension["sources"] if name.endswith(".cu") == is_cuda
        ):
            yield Compilation(
                target=extension["name"], flags=" ".join(own or ()), sources=sources, is_cuda=is_cuda
            )


def _option(value: str) -> Option:
    return Option(
        value=value, off_and_on=next((pair for pair in _SWITCH_VALUES if value in pair), ("0", "1"))
    )


def _requirements(keywords: Mapping[str, Any], name: str) -> list[str]:
    given = keywords.get(name) or ()
    return list(filter(_is_requirement, given.splitlines() if isinstance(given, str) else given))


def _is_requirement(text: object) -> bool:
    with suppress(InvalidRequirement):
        return bool(Requirement(str(text)))
    return False

"""What all Python projects share, whichever build back end they have: requirements, the axis and tests."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet

from forgeline.conda.solver import Solver
from forgeline.errors import InputError
from forgeline.findings import Finding
from forgeline.model.solutions import DEFAULT_CHANNELS
from forgeline.model.specs import spec_name
from forgeline.platforms import DEFAULT_PLATFORM
from forgeline.rules.init import UNMAPPED_DEPENDENCY
from forgeline.scaffold.axes import cuda_axis, python_axis
from forgeline.scaffold.detect.configuration import Configuration, PythonMetadata
from forgeline.scaffold.detect.usage import with_project_tests
from forgeline.scaffold.libraries import Library, known_libraries
from forgeline.scaffold.options import InitOptions
from forgeline.scaffold.project import (
    CPU,
    DEFAULT_CUDA,
    DEFAULT_PYTHON,
    BuildScript,
    FeedstockSpec,
    PackageTest,
    PythonPackage,
    VariantPart,
)
from forgeline.scaffold.python import pytorch
from forgeline.scaffold.python.pyproject import PyProject
from forgeline.scaffold.python.requirements import PackageNames, pythons_that_need
from forgeline.scaffold.source_tree import SourceTree
from forgeline.util.files import display_path

PRETEND_VERSION = 'export SETUPTOOLS_SCM_PRETEND_VERSION="${PKG_VERSION}"'

_BUILD_TOOLS = ("cmake", "ninja", "patchelf", "meson", "swig")
_PYTHON = Library(name="python", axis="python", host=("python", "pip"), run=("python",))
_KNOWN_PYTHONS = tuple(f"3.{minor}" for minor in range(9, 15))
_MODULE = re.compile(r"[A-Za-z_]\w*(\.[A-Za-z_]\w*)*")


class PythonProject:
    def __init__(self, tree: SourceTree, options: InitOptions, solver: Solver) -> None:
        self.tree, self.options, self._solver = tree, options, solver
        self.pyproject, self.names = PyProject(tree.folder), PackageNames(solver)
        self.pythons = self._choose_pythons(self.pyproject.python.requires_python)
        self.toolkits: tuple[str, ...] = DEFAULT_CUDA
        self._missing: list[Requirement] = []
        self._pytorch: Library | None = None
        self.libraries: tuple[Library, ...] = (_PYTHON,)
        self.require_to_build(self.pyproject.build_requirements)

    def require_to_build(self, requirements: Iterable[str]) -> None:
        """The first requirement on each package counts."""
        for spec, _ in self._specs(requirements, self.pythons[:1]):
            if (library := self.library_for(spec)).name not in (one.name for one in self.libraries):
                self.libraries += (library,)

    def library_for(self, spec: str) -> Library:
        """The library for a build requirement in conda's terms."""
        name = spec_name(spec)
        if name == "pytorch":
            return self._pytorch or self._choose_pytorch(spec)
        if name == "numpy":  # its version is the pin's
            return known_libraries()["numpy"]
        return Library(name=name, build=(spec,)) if name in _BUILD_TOOLS else Library(name=name, host=(spec,))

    def describe(self, found: Configuration, modules: Iterable[str], *, abi3: bool) -> Configuration:
        """Add what pyproject.toml states, which comes before what the build system does."""
        stated = {key: value for key, value in vars(self.pyproject.metadata).items() if value}
        python = found.python or self.pyproject.python
        uses_scm = any(re.match(r"setuptools.scm|hatch.vcs", one.name) for one in self.libraries)
        metadata = replace(found.metadata, **stated)
        return replace(
            found,
            metadata=replace(metadata, version="")
            if metadata.version.partition("+")[0] in ("0", "0.0.0")
            else metadata,
            python=replace(
                python, modules=tuple(dict.fromkeys(filter(_MODULE.fullmatch, modules))), abi3=abi3
            ),
            part=replace(found.part, setup=(*found.part.setup, *[PRETEND_VERSION] * uses_scm)),
            surely_installed=(),
            tests=len(self._test_paths),
        )

    @property
    def pip_install(self) -> str:
        return f'"${{PYTHON}}" -m pip install {self.tree.quoted_subfolder} -vv --no-deps --no-build-isolation'

    def script(
        self, *, tools: tuple[str, ...], option_prefix: str, first_options: str = "options=()"
    ) -> BuildScript:
        install = self.pip_install
        return BuildScript(
            tools=tools,
            first_options=first_options,
            option_prefix=option_prefix,
            commands=f'{install} "${{options[@]}}"' if option_prefix else f'env "${{options[@]}}" {install}',
        )

    def finish(self, project: FeedstockSpec, builds: Sequence[Configuration]) -> FeedstockSpec:
        main = builds[-1]
        python = main.python or PythonMetadata()
        allowed = SpecifierSet(python.requires_python)
        pythons = tuple(version for version in project.python if f"{version}.0" in allowed) or project.python
        is_abi3 = python.abi3 and not project.skipped and self._has_abi3_package(pythons[0])
        modules = [one for one in python.modules if all(b.python and one in b.python.modules for b in builds)]
        parts = list(self._run_parts(python.requirements, _KNOWN_PYTHONS if is_abi3 else pythons, is_abi3))
        parts += [
            VariantPart(libraries=(Library(name="abi3", host=(f"python-abi3 {pythons[0]}.*",)),))
        ] * is_abi3
        parts += pytorch.architecture_parts(project) if self._pytorch else ()
        links_driver = any(library.driver_library for library in main.libraries)
        project = replace(
            project,
            python=pythons[:1] if is_abi3 else pythons,
            parts=(*project.parts, *parts),
            python_package=PythonPackage(
                imports=() if links_driver else tuple(modules), entry_points=python.entry_points, abi3=is_abi3
            ),
        )
        if links_driver or not modules:
            project = replace(project, tests=(*project.tests, _import_with_driver(modules)))
        return self._with_pytest(project) if self.options.project_tests and self._test_paths else project

    def check(self, main: Configuration) -> Iterator[Finding]:
        for requirement in self._missing:
            place = self.pyproject.place_of(requirement.name) if self.pyproject.path.is_file() else main.place
            fix = "Package it too, and require it in the recipe. Until then the build or `pip check` fails."
            yield place.finding(
                UNMAPPED_DEPENDENCY, f"conda-forge has no package for {requirement.name}", fix=fix
            )
        if not self.names.is_checked:
            message = (
                "the mapping of PyPI's names to conda-forge's could not be read, so the recipe has PyPI's"
            )
            yield UNMAPPED_DEPENDENCY.finding(message, fix="Run init with --update when the network is up.")

    @property
    def _test_paths(self) -> list[str]:
        listed = self.pyproject.get("tool.pytest.ini_options.testpaths", list) or ["tests", "test"]
        folders = (self.tree.folder / str(name) for name in listed)
        inside = (path for path in folders if path.is_dir() and path.resolve().is_relative_to(self.tree.top))
        return [path.relative_to(self.tree.top).as_posix() for path in inside if any(path.rglob("*test*.py"))]

    def _choose_pythons(self, requires_python: str) -> tuple[str, ...]:
        allowed = [version for version in _KNOWN_PYTHONS if f"{version}.0" in SpecifierSet(requires_python)]
        for version in self.options.python:
            if version in _KNOWN_PYTHONS and version not in allowed:
                raise InputError(
                    f"the project needs Python {requires_python}, so not {version}",
                    fix="Leave that version out of --python.",
                    file=display_path(self.pyproject.path),
                    line=self.pyproject.place_of("requires-python").line,
                )
        usual = [version for version in DEFAULT_PYTHON if version in allowed]
        return python_axis(self.options.python or usual or allowed[-1:] or DEFAULT_PYTHON)

    def _choose_pytorch(self, spec: str) -> Library:
        asked = [version for version in cuda_axis(self.options.cuda) if version != CPU]
        is_for_gpus = bool(asked) if self.options.cuda else self.tree.has_sources(".cu")
        release = pytorch.choose_release(self._solver, spec, asked if is_for_gpus else None)
        self._pytorch, self.toolkits = release.library, release.toolkits or DEFAULT_CUDA
        return release.library

    def _specs(self, texts: Iterable[str], pythons: Sequence[str]) -> Iterator[tuple[str, list[str]]]:
        for requirement in map(Requirement, texts):
            if needing := pythons_that_need(requirement, pythons):
                if spec := self.names.to_spec(requirement):
                    yield spec, needing
                else:
                    self._missing.append(requirement)

    def _run_parts(
        self, texts: Iterable[str], pythons: Sequence[str], is_abi3: bool
    ) -> Iterator[VariantPart]:
        for spec, needing in self._specs(texts, pythons):
            everywhere = is_abi3 or len(needing) == len(pythons)
            yield from (
                VariantPart(when=when, run=(spec,))
                for when in ["always"] * everywhere or [f"py{v}" for v in needing]
            )

    def _has_abi3_package(self, version: str) -> bool:
        spec = f"python-abi3 {version}.*"
        return not self.names.is_checked or bool(
            self._solver.search([spec], DEFAULT_CHANNELS, DEFAULT_PLATFORM)
        )

    def _with_pytest(self, project: FeedstockSpec) -> FeedstockSpec:
        more = (spec for spec, _ in self._specs(self.pyproject.test_requirements, project.python))
        return with_project_tests(
            project,
            source_files=tuple(f"{path}/" for path in self._test_paths),
            requirements=tuple({spec_name(spec): spec for spec in ("pytest", *more)}.values()),
            pytest_paths=self._test_paths,
        )


def _import_with_driver(modules: Sequence[str]) -> PackageTest:
    """A module that links the GPU driver's library loads only where there is one."""
    imports = f"python -c 'import {', '.join(modules)}'"
    guarded = f'if nvidia-smi -L; then {imports}; else echo "SKIPPED: importing needs a GPU driver"; fi'
    return PackageTest(commands=(*[guarded] * bool(modules), "pip check"), requirements=("pip",))


def modules_in(paths: Iterable[str]) -> Iterator[str]:
    """The top packages and the compiled modules among files below site-packages."""
    for path in paths:
        *packages, file = path.split("/")
        if file.endswith(".py") and (file == "__init__.py" if packages else True) and len(packages) <= 1:
            yield packages[0] if packages else file.removesuffix(".py")
        elif re.fullmatch(r"\w+\.(cpython-[\w-]+|abi3)\.so", file):
            yield ".".join([*packages, file.partition(".")[0]])

"""Defines `PythonBackend`, which makes a build system's project a Python package."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from forgeline.findings import Finding
from forgeline.scaffold.detect.build_system import BuildSystem, Trial
from forgeline.scaffold.detect.configuration import Configuration, Settings
from forgeline.scaffold.project import FeedstockSpec
from forgeline.scaffold.python import pytorch
from forgeline.scaffold.python.package import PythonProject


class PythonBackend(BuildSystem):
    """A back end that drives CMake or Meson lists this class before that one."""

    runs_project_tests = True

    def __init__(self, python: PythonProject) -> None:
        super().__init__(python.tree, python.options)
        self.python = python
        self.libraries = python.libraries
        self.default_pythons, self.default_toolkits = python.pythons, python.toolkits

    def shared_library_settings(self) -> Settings:
        return {}

    def finish(self, project: FeedstockSpec, builds: Sequence[Configuration]) -> FeedstockSpec:
        return self.python.finish(super().finish(project, builds), builds)

    def check(self, main: Configuration) -> Iterator[Finding]:
        return self.python.check(main)

    def _with_pytorch_build(self, trial: Trial) -> Trial:
        return replace(trial, packages=pytorch.with_build(trial.packages, has_cuda=trial.variant.has_cuda))

    def _describe_package(self, found: Configuration, modules: Iterable[str], *, abi3: bool) -> Configuration:
        libraries = pytorch.with_build(self.libraries, has_cuda=found.variant.has_cuda)
        return self.python.describe(replace(found, extra_libraries=libraries), modules, abi3=abi3)

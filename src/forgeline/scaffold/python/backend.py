"""Defines `PythonBackend`, which makes a build system's project a Python package."""

from collections.abc import Iterator, Sequence

from forgeline.findings import Finding
from forgeline.scaffold.detect.build_system import BuildSystem
from forgeline.scaffold.detect.configuration import Configuration, Settings
from forgeline.scaffold.project import FeedstockSpec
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

    def check(self, project: FeedstockSpec, main: Configuration) -> Iterator[Finding]:
        return self.python.check(main)

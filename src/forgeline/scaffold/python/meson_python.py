"""meson-python, which drives Meson."""

from dataclasses import replace

from forgeline.scaffold.detect.build_system import Trial
from forgeline.scaffold.detect.configuration import Configuration, Settings, TrialVariant
from forgeline.scaffold.meson.system import Meson
from forgeline.scaffold.project import BuildScript
from forgeline.scaffold.python.backend import PythonBackend
from forgeline.scaffold.python.package import PythonProject, modules_in


class MesonPython(PythonBackend, Meson):
    name = "meson-python"

    def __init__(self, python: PythonProject) -> None:
        super().__init__(python)
        self.implied = (
            "-Dpython.install_env=prefix",
            *map(str, python.pyproject.get("tool.meson-python.args.setup", list)),
        )

    def read(self, settings: Settings, variant: TrialVariant) -> Configuration:
        return self._as_python(super().read(settings, variant))

    def configure(self, trial: Trial) -> Configuration:
        packages = self.python.with_pytorch_build(trial.packages, trial.variant.has_cuda)
        return self._as_python(super().configure(replace(trial, packages=packages)))

    def script(self, main: Configuration) -> BuildScript:
        first = (
            'read -ra arguments <<< "${MESON_ARGS}"\n'
            'options=("${arguments[@]/#/-Csetup-args=}" -Csetup-args=--wrap-mode=nodownload)'
        )
        return self.python.script(
            tools=("ninja", "pkg-config"), option_prefix="-Csetup-args=-D", first_options=first
        )

    def _as_python(self, found: Configuration) -> Configuration:
        paths = (path.partition("site-packages/")[2] for path in found.installed or ())
        modules = list(modules_in(filter(None, paths))) or list(self.python.pyproject.packages())
        found = replace(
            found, extra_libraries=self.python.with_pytorch_build(self.libraries, found.variant.has_cuda)
        )
        return self.python.describe(
            found, modules, abi3=self.python.pyproject.get("tool.meson-python.limited-api", bool)
        )

"""meson-python, which drives Meson."""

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
        return self._as_python(super().configure(self._with_pytorch_build(trial)))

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
        return self._describe_package(
            found, modules, abi3=self.python.pyproject.get("tool.meson-python.limited-api", bool)
        )

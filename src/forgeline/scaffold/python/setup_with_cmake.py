"""A setup.py that runs CMake itself."""

import re
from dataclasses import replace

from forgeline.scaffold.cmake.system import CMake
from forgeline.scaffold.detect.build_system import Trial
from forgeline.scaffold.detect.configuration import Configuration, Settings, TrialVariant
from forgeline.scaffold.project import BuildScript
from forgeline.scaffold.python.backend import PythonBackend
from forgeline.scaffold.python.package import PythonProject
from forgeline.scaffold.python.setuptools import Setuptools
from forgeline.util.files import read_text

_FIRST_OPTIONS = 'read -ra options <<< "${CMAKE_ARGS}"'
_PASS_OPTIONS = """\
# However setup.py calls CMake, CMake reads the toolchain file that the environment names.
export CMAKE_TOOLCHAIN_FILE="${SRC_DIR}/settings.cmake" CMAKE_BUILD_PARALLEL_LEVEL="${CPU_COUNT}"
export CMAKE_POLICY_VERSION_MINIMUM=3.5  # needed before that file is read
for option in "${options[@]#-D}"; do
  printf 'set(%s [==[%s]==] CACHE STRING "")\\n' "${option%%[:=]*}" "${option#*=}"
done | tac > "${CMAKE_TOOLCHAIN_FILE}"  # in this file the first of two settings counts
"""


class SetupWithCMake(PythonBackend, CMake):
    """The package's metadata comes from setup.py, and everything else from CMake."""

    name = "setuptools and CMake"

    def __init__(self, python: PythonProject) -> None:
        super().__init__(python)
        self._setuptools = Setuptools(python)
        self.libraries, self.default_toolkits = self._setuptools.libraries, python.toolkits
        self.implied = {"CMAKE_POSITION_INDEPENDENT_CODE": "ON"}
        self._toolkit_variables = re.findall(
            r"""["'](CUDA\w*(?:HOME|PATH|ROOT_DIR))["']""", read_text(self._setuptools.build_file)
        )

    def read(self, settings: Settings, variant: TrialVariant) -> Configuration:
        return self._merge(super().read(settings, variant), self._setuptools.read({}, variant))

    def configure(self, trial: Trial) -> Configuration:
        described = self._setuptools.configure(replace(trial, settings={}))
        self.libraries = self._setuptools.libraries
        if described.error:
            return described
        return self._merge(super().configure(self._with_pytorch_build(trial)), described)

    def script(self, main: Configuration) -> BuildScript:
        commands = _PASS_OPTIONS + self.python.pip_install
        return BuildScript(tools=("cmake", "make", "ninja"), first_options=_FIRST_OPTIONS, commands=commands)

    def _merge(self, found: Configuration, described: Configuration) -> Configuration:
        toolkit = [
            f'export {name}="${{BUILD_PREFIX}}"' for name in self._toolkit_variables if found.variant.has_cuda
        ]
        return replace(
            found,
            metadata=described.metadata,
            python=described.python,
            extra_libraries=described.extra_libraries,
            part=replace(found.part, setup=(*found.part.setup, *described.part.setup, *toolkit)),
            recipe_files={**found.recipe_files, **described.recipe_files},
            surely_installed=(),
            tests=described.tests,
        )

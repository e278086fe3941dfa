"""scikit-build-core, which drives CMake."""

import re
from dataclasses import replace

from forgeline.scaffold.cmake.system import CMake
from forgeline.scaffold.detect.build_system import Trial
from forgeline.scaffold.detect.configuration import Configuration, Settings, TrialVariant
from forgeline.scaffold.project import BuildScript
from forgeline.scaffold.python.backend import PythonBackend
from forgeline.scaffold.python.package import PRETEND_VERSION, PythonProject, modules_in
from forgeline.scaffold.quoting import FromVariable, Value

_ASK_FOR_METADATA = (
    '"$PYTHON" -c "import sys, scikit_build_core.build as backend; '
    'backend.prepare_metadata_for_build_wheel(sys.argv[1])" "$BUILD_DIR"'
)


class ScikitBuild(PythonBackend, CMake):
    name = "scikit-build-core"

    def __init__(self, python: PythonProject) -> None:
        super().__init__(python)
        self._version = python.pyproject.metadata.version
        folder = python.tree.folder / python.pyproject.get("tool.scikit-build.cmake.source-dir", str)
        self.build_file = folder.resolve() / "CMakeLists.txt"
        self._limited_api = re.fullmatch(
            r"cp3(\d+)", python.pyproject.get("tool.scikit-build.wheel.py-api", str)
        )
        self.implied = self._definitions(TrialVariant())

    def read(self, settings: Settings, variant: TrialVariant) -> Configuration:
        return self._as_python(super().read(settings, variant))

    def configure(self, trial: Trial) -> Configuration:
        trial = self._with_pytorch_build(trial)
        if not self._version:  # it is computed by a plug-in
            lines = [PRETEND_VERSION, trial.workspace.cd_to_project, _ASK_FOR_METADATA]
            folder = trial.workspace.run(lines, trial.variant, trial.packages).folder
            self._version = next((path.stem.rpartition("-")[2] for path in folder.glob("*.dist-info")), "0")
        self.implied = self._definitions(trial.variant)
        return self._as_python(super().configure(trial))

    def script(self, main: Configuration) -> BuildScript:
        first = 'export CMAKE_GENERATOR=Ninja CMAKE_BUILD_PARALLEL_LEVEL="${CPU_COUNT}"\noptions=()'
        return self.python.script(
            tools=("cmake", "ninja"), option_prefix="-Ccmake.define.", first_options=first
        )

    def _is_abi3(self, variant: TrialVariant) -> bool:
        return self._limited_api is not None and int(self._limited_api[1]) <= int(variant.python[2:])

    def _definitions(self, variant: TrialVariant) -> dict[str, Value]:
        """What scikit-build-core passes to CMake."""
        pyproject, is_abi3 = self.python.pyproject, self._is_abi3(variant)
        own = pyproject.get("tool.scikit-build.cmake.define", dict).items()
        arguments = map(str, pyproject.get("tool.scikit-build.cmake.args", list))
        return {
            "SKBUILD": "2",
            "SKBUILD_STATE": "wheel",
            "SKBUILD_PROJECT_NAME": re.sub(r"[-.]", "_", pyproject.metadata.name),
            "SKBUILD_PROJECT_VERSION": "".join(re.findall(r"^\d+(?:\.\d+){,3}", self._version)) or "0",
            "SKBUILD_PROJECT_VERSION_FULL": self._version or "0",
            "SKBUILD_SABI_COMPONENT": "Development.SABIModule" * is_abi3,
            "SKBUILD_SABI_VERSION": f"3.{self._limited_api[1]}" if self._limited_api and is_abi3 else "",
            "SKBUILD_PLATLIB_DIR": FromVariable("PREFIX"),
            **{
                f"SKBUILD_{kind}_DIR": f"/{kind}"
                for kind in ("DATA", "HEADERS", "SCRIPTS", "METADATA", "NULL")
            },
            "CMAKE_PREFIX_PATH": FromVariable("PREFIX", f"/lib/python{variant.python}/site-packages"),
            **dict(found for text in arguments for found in re.findall(r"^-D([\w-]+)(?::\w+)?=(.*)", text)),
            **{name: _to_cmake(value) for name, value in own},
        }

    def _as_python(self, found: Configuration) -> Configuration:
        pyproject = self.python.pyproject
        listed = "tool.scikit-build.wheel.packages"
        packages = pyproject.packages(pyproject.names_at(listed))
        below = pyproject.get("tool.scikit-build.wheel.install-dir", str).strip("/")
        compiled = modules_in(f"{below}/{path}".lstrip("/") for path in found.installed or ())
        found = replace(
            found,
            metadata=replace(found.metadata, version=self._version),
            # scikit-build-core names the interpreter itself.
            part=replace(
                found.part,
                definitions={k: v for k, v in found.part.definitions.items() if v != FromVariable("PYTHON")},
            ),
        )
        return self._describe_package(found, [*packages, *compiled], abi3=self._is_abi3(found.variant))


def _to_cmake(value: object) -> str:
    """A table names an environment variable, which the build does not have, and a default."""
    if isinstance(value, dict):
        return _to_cmake(value.get("default", ""))
    if isinstance(value, list):
        return ";".join(map(str, value))
    return str(value).upper() if isinstance(value, bool) else str(value)

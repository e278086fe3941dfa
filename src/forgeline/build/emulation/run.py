"""Install each test's environment for the other platform, and run the test in an emulator."""

import os
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Literal

from conda_package_streaming.package_streaming import stream_conda_component

from forgeline.build import work_folders
from forgeline.build.emulation.emulators import Emulator
from forgeline.build.emulation.sections import TestSection, read_sections
from forgeline.builders.protocol import BuildContext
from forgeline.conda import installer
from forgeline.conda.solver import Solver
from forgeline.conda.solver_errors import deepest_cause
from forgeline.model.outputs import TestRequirements
from forgeline.model.solutions import SolveRequest, Unsolvable
from forgeline.platforms import BUILD_IMAGE_GLIBC, current_platform, system_of, virtual_packages
from forgeline.util import process

Outcome = Literal["passed", "failed", "skipped"]

_CANNOT_START = re.compile(r"Exec format error|cannot execute binary file|: \x7fELF")
_ACTIVATE = """for script in "${CONDA_PREFIX}"/etc/conda/activate.d/*.sh; do
  [[ ! -f ${script} ]] || source "${script}"
done"""


def run_emulated(
    package: Path, index: Mapping[str, Any], emulator: Emulator, context: BuildContext
) -> Outcome:
    """What is left out is logged in lines that begin with SKIPPED. `passed` means that something ran."""
    folder = context.folder / "emulated"
    work_folders.empty(folder)
    for tar, member in stream_conda_component(package, component="info"):
        if member.name.startswith(("info/test/", "info/tests/")):
            tar.extract(member, folder, filter="data")
    outcomes = []
    with Solver() as solver:
        runner = _Runner(package.parent.name, index, emulator, context, solver, folder)
        for section in read_sections(folder / "info", is_windows=not system_of(package.parent.name).is_unix):
            outcomes.append(runner.run(section))
            if outcomes[-1] == "failed":
                return "failed"
    work_folders.remove(folder)
    return "passed" if "passed" in outcomes else "skipped"


class _Runner:
    def __init__(
        self,
        platform: str,
        index: Mapping[str, Any],
        emulator: Emulator,
        context: BuildContext,
        solver: Solver,
        folder: Path,
    ) -> None:
        self._platform, self._index, self._emulator = platform, index, emulator
        self._context, self._solver, self._folder = context, solver, folder
        self._prefix, self._tools = folder / "test_env", folder / "build_env"

    def run(self, section: TestSection) -> Outcome:
        is_unix = system_of(self._platform).is_unix
        needs = TestRequirements(run=section.run, build=section.build).when_emulated()
        own = "{name} =={version} {build}".format_map(self._index)
        if cause := self._install([own, *needs.run], self._platform, self._prefix):
            self._context.on_line(f"error: the test's environment cannot be solved: {cause}")
            return "failed"
        if cause := self._install(needs.build if is_unix else (), current_platform(), self._tools):
            return self._skip(f"a test whose tools cannot be solved for this machine ({cause})")
        test = self._emulator.prepare(section, self._prefix, self._folder)
        if test.left_out:
            self._skip(test.left_out)
        if not test.commands:
            return "skipped"
        activation = [_ACTIVATE, 'CONDA_PREFIX="${PREFIX}"', _ACTIVATE] if is_unix else []
        script = "\n".join([*activation, "unset CONDA_BUILD", "set -e", *test.commands])
        variables = {**self._variables(), **section.variables, **test.variables}
        variables["PATH"] += os.pathsep + os.pathsep.join([str(self._tools / "bin"), os.defpath])
        return self._execute(script, self._prefix / section.folder, variables)

    def _execute(self, script: str, folder: Path, variables: Mapping[str, str]) -> Outcome:
        cannot_start = []

        def on_line(line: str) -> None:
            self._context.on_line(line)
            if _CANNOT_START.search(line):
                cannot_start.append(line.strip())

        folder.mkdir(parents=True, exist_ok=True)
        (file := self._folder / "test.sh").write_text(script, encoding="utf-8")
        sandbox, readable = self._context.sandbox, self._emulator.readable
        isolation = sandbox.also(readable=readable, writable=[self._folder]).command() if sandbox else []
        if not process.stream([*isolation, "bash", file], on_line, cwd=folder, env=variables):
            return "passed"
        return self._skip(f"the rest of a test, after `{cannot_start[0]}`,") if cannot_start else "failed"

    def _variables(self) -> dict[str, str]:
        """CONDA_BUILD has the compilers' activation scripts point at PREFIX."""
        return {
            "HOME": str(self._folder),
            "LANG": "C.UTF-8",
            "PREFIX": str(self._prefix),
            "BUILD_PREFIX": str(self._tools),
            "CONDA_PREFIX": str(self._tools),
            "CONDA_BUILD": "1",
            "CPU_COUNT": str(os.cpu_count()),
            "PKG_NAME": self._index["name"],
            "PKG_VERSION": self._index["version"],
            "PKG_BUILDNUM": str(self._index.get("build_number", 0)),
            "target_platform": self._platform,
            "build_platform": current_platform(),
        }

    def _install(self, specs: Sequence[str], platform: str, prefix: Path) -> str:
        """Returns why the specs cannot be solved, if they cannot."""
        work_folders.empty(prefix)
        if not specs:
            return ""
        channels = (str(self._context.staging), *self._context.channels)
        machine = virtual_packages(platform, glibc=BUILD_IMAGE_GLIBC, cuda=self._context.cuda)
        request = SolveRequest(
            specs=tuple(specs), channels=channels, platform=platform, virtual_packages=machine
        )
        [answer] = self._solver.solve([request])
        if isinstance(answer, Unsolvable):
            return deepest_cause(answer)
        installer.install(
            answer.records,
            prefix,
            channels=channels,
            label=f"a test's packages for {platform}",
            worker=self._solver.worker,
            link_scripts=platform == current_platform(),
        )
        return ""

    def _skip(self, what: str) -> Outcome:
        self._context.on_line(f"SKIPPED: {what} cannot run under {self._emulator.name}")
        return "skipped"

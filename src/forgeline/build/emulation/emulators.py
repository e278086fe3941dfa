"""The emulators: each turns a test into a bash script that runs it on this machine."""

import os
import shlex
import shutil
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path, PureWindowsPath
from typing import Protocol

from forgeline.build.emulation import batch
from forgeline.build.emulation.sections import TestSection
from forgeline.builders import tools
from forgeline.errors import UnavailableError
from forgeline.platforms import WINDOWS_PATH, current_platform

_SCRIPTS = Path(__file__).with_name("scripts")


@dataclass(frozen=True, kw_only=True)
class Emulated:
    """A test, ready to run."""

    commands: list[str]
    variables: Mapping[str, str]
    left_out: str = ""
    """What part of it cannot run."""


class Emulator(Protocol):
    @property
    def name(self) -> str: ...

    @property
    def readable(self) -> list[Path]:
        """What it needs in a sandbox."""

    def prepare(self, section: TestSection, prefix: Path, scratch: Path) -> Emulated: ...


def emulator_for(platform: str, *, isolated: bool) -> Emulator | str:
    """The emulator, or why there is none."""
    here = current_platform()
    if (here, platform) == ("linux-64", "linux-aarch64"):
        try:
            return _Qemu(tools.executable("qemu-aarch64", "qemu-execve-aarch64"))
        except UnavailableError as error:
            return f"{platform} tests need qemu: {error.message}"
    if (here, platform) == ("linux-64", "win-64"):
        if isolated:
            return "win-64 tests need Wine, which does not run under --isolate"
        if not (wine := shutil.which("wine")):
            return "win-64 tests need Wine, as from `apt-get install wine wine64`"
        return _Wine(Path(wine))
    return f"{platform} tests cannot run on {here}"


@dataclass(frozen=True)
class _Qemu:
    """Scripts run in this machine's bash, and each Arm program is replaced by one that starts it in qemu."""

    program: Path
    name: str = "qemu"

    @property
    def readable(self) -> list[Path]:
        return [self.program.parents[1]]

    def prepare(self, section: TestSection, prefix: Path, scratch: Path) -> Emulated:
        if section.interpreter not in ("bash", "python"):
            return Emulated(commands=[], variables={}, left_out=f"a {section.interpreter} test")
        programs = _install_scripts(scratch, "qemu.sh", "emulate", "ldd")
        variables = {
            "PATH": os.pathsep.join(map(str, (programs, prefix / "bin"))),
            "BASH_ENV": str(programs / "qemu.sh"),
            "CROSSCOMPILING_EMULATOR": str(programs / "emulate"),
            "QEMU": str(self.program),
            "QEMU_LD_PREFIX": str(self.program.parents[1] / "aarch64-conda-linux-gnu/sysroot"),
        }
        python = shlex.join(["python", "-c", section.script, *section.arguments])
        commands = [
            "emulate_programs_in_prefix",
            python if section.interpreter == "python" else section.script,
        ]
        return Emulated(commands=commands, variables=variables)


@dataclass(frozen=True)
class _Wine:
    program: Path
    name: str = "Wine"

    @property
    def readable(self) -> list[Path]:
        return []

    def prepare(self, section: TestSection, prefix: Path, scratch: Path) -> Emulated:
        folders = [prefix / folder for folder in WINDOWS_PATH]
        library = {"PREFIX": "", "BIN": "bin", "INC": "include", "LIB": "lib"}
        places = {f"LIBRARY_{key}": str(prefix / "Library" / name) for key, name in library.items()} | {
            "PREFIX": str(prefix),
            "CONDA_PREFIX": str(prefix),
            "SCRIPTS": str(prefix / "Scripts"),
            "SP_DIR": str(prefix / "Lib/site-packages"),
            "PYTHON": str(prefix / "python.exe"),
        }
        programs = {path.name.lower() for folder in folders for path in folder.glob("*.exe")}
        commands, left_out = [], f"a {section.interpreter} test"
        if section.interpreter == "python":
            (file := scratch / "test.py").write_text(section.script, encoding="utf-8")
            commands, left_out = [shlex.join(["wine", places["PYTHON"], str(file), *section.arguments])], ""
        elif section.interpreter == "cmd":

            def is_program(word: str) -> bool:
                return PureWindowsPath(word).name.lower().removesuffix(".exe") + ".exe" in programs

            commands, line = batch.to_bash(section.script, places, is_program)
            left_out = line and f"a batch script from `{line}` on, which needs cmd,"
        variables = {
            "PATH": str(self.program.parent),
            "BASH_ENV": str(_install_scripts(scratch, "wine.sh") / "wine.sh"),
            "WINEPREFIX": str(scratch / "wine"),
            "WINEPATH": ";".join(f"Z:{folder}".replace("/", "\\") for folder in folders),
            "WINEDEBUG": "-all,err+module",
            "WINEDLLOVERRIDES": "wbemprox,mscoree,mshtml=",  # Python hangs in the first; the others download
        }
        return Emulated(commands=commands, variables=places | variables, left_out=left_out)


def _install_scripts(scratch: Path, *names: str) -> Path:
    """Copy the scripts and make them executable, since a wheel need not keep their modes."""
    (folder := scratch / "bin").mkdir(exist_ok=True)
    for name in names:
        source = _SCRIPTS / f"{name.removesuffix('.sh')}.sh"
        Path(shutil.copyfile(source, folder / name)).chmod(0o755)
    return folder

"""Run a command under bubblewrap, with no network, no home folder and none of the machine's build tools.

The sandbox starts empty. Of the machine it gets only a shell's basic commands and the libraries they need.
"""

import os
import re
import shutil
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

from forgeline.builders import tools
from forgeline.errors import UnavailableError
from forgeline.util import process

_PROGRAMS = """
    sh bash [ arch b2sum base64 basename cat chgrp chmod chown cksum comm cp csplit cut date dd df dirname
    du echo env expand expr false fmt fold groups head id install join link ln ls md5sum mkdir mkfifo mktemp
    mv nice nl nohup nproc od paste pr printenv printf pwd readlink realpath rm rmdir seq sha1sum sha224sum
    sha256sum sha384sum sha512sum shuf sleep sort split stat sync tac tail tee test timeout touch tr true
    truncate tsort tty uname unexpand uniq unlink wc whoami yes awk gawk sed grep egrep fgrep find xargs cmp
    diff patch file which git tar gzip gunzip zcat bzip2 bunzip2 bzcat xz unxz xzcat zstd unzip flock free
    getconf getent getopt hostname iconv kill ldconfig ldd locale lscpu ps rev setsid time nvidia-smi
"""
_PROGRAM_FOLDERS = ("/usr/bin", "/bin", "/usr/sbin", "/sbin")
_MAY_BE_LINKS = ("/bin", "/sbin", "/lib", "/lib64", "/usr/sbin", "/usr/lib64")
_DATA = """
    /sys /etc/passwd /etc/group /etc/hosts /etc/nsswitch.conf /etc/ld.so.cache /etc/localtime
    /etc/os-release /etc/magic /usr/lib/locale /usr/lib/file /usr/share/misc/magic.mgc /usr/share/zoneinfo
"""
# What conda packages expect of the machine: the rest of glibc, and the GPU driver.
_EXPECTED_LIBRARY = re.compile(
    r"lib(c|m|mvec|dl|rt|util|anl|nsl|crypt|resolv|pthread|thread_db|nss_files|cuda|cudadebugger|dxcore"
    r"|nvcuvid|nvidia-[\w-]+)\.so\.[\d.]+"
)
_GPU_DEVICES = ("nvidia*", "dxg")

_FIXES = {
    r"[Pp]ermission|not permitted|not allowed": (
        "Allow user namespaces: on Ubuntu with `sysctl kernel.apparmor_restrict_unprivileged_userns=0`, and "
        "for a container with `--privileged`"
    ),
    r"No space left|max_\w+_namespaces": "Raise the limits `user.max_*_namespaces` with sysctl",
}


@dataclass(frozen=True, kw_only=True)
class Sandbox:
    """Paths are the same inside and outside. Of two that nest, the inner one decides."""

    readable: frozenset[Path] = frozenset()
    """Those that do not exist are left out."""
    writable: frozenset[Path] = frozenset()

    def also(self, *, readable: Iterable[Path] = (), writable: Iterable[Path] = ()) -> "Sandbox":
        return replace(self, readable=self.readable.union(readable), writable=self.writable.union(writable))

    def command(self) -> list[str]:
        """The words to put before a command. It keeps its variables and its current folder."""
        words = [str(tools.executable("bubblewrap", "bwrap")), "--unshare-all", "--die-with-parent"]
        words += [
            "--cap-drop",
            "ALL",
            "--proc",
            "/proc",
            "--dev",
            "/dev",
            "--tmpfs",
            "/tmp",
            "--dir",
            "/var/tmp",
        ]
        if (home := Path.home()).name:
            words += ["--dir", str(home)]
        words += _machine_arguments()
        for path in sorted(self.readable | self.writable):
            if path in self.writable:
                words += ["--bind", str(path), str(path)]
            elif not any(folder in self.readable for folder in path.parents) or self._is_in_writable(path):
                words += ["--ro-bind-try", str(path), str(path)]
        return [*words, "--"]

    def _is_in_writable(self, path: Path) -> bool:
        return any(folder in self.writable for folder in path.parents)


def require() -> None:
    """Raise UnavailableError, with the reason, unless a sandbox can start here."""
    if (system := os.uname().sysname) != "Linux":
        raise UnavailableError(f"a sandbox cannot start on {system}", fix="Build without --isolate.")
    trial = process.run([*Sandbox().command(), "/bin/sh", "-c", ":"], cwd=Path("/"))
    if trial.status:
        reason = trial.stderr.strip() or f"bwrap ended with status {trial.status}"
        step = next((fix for sign, fix in _FIXES.items() if re.search(sign, reason)), "Correct that")
        raise UnavailableError(
            f"a sandbox cannot start here: {reason}", fix=f"{step}, or build without --isolate."
        )


def installation_of(program: Path) -> list[Path]:
    """What must be readable for a program to run: its conda environment, or else itself and its libraries."""
    if ((prefix := program.resolve().parent.parent) / "conda-meta").is_dir():
        return [prefix] if program.is_relative_to(prefix) else [prefix, _in_real_folder(program)]
    return [_in_real_folder(path) for path in (program, *_libraries_of([program]))]


@cache
def _machine_arguments() -> tuple[str, ...]:
    words = []
    for link in filter(Path.is_symlink, map(Path, _MAY_BE_LINKS)):
        words += ["--symlink", str(link.readlink()), str(link)]
    places = (Path(folder, name) for name in _PROGRAMS.split() for folder in _PROGRAM_FOLDERS)
    programs = sorted({_in_real_folder(path) for path in places if path.is_file()})
    libraries = {*_libraries_of(programs), *_expected_libraries()}
    converters = (path.with_name("gconv") for path in libraries if path.name.startswith("libc.so"))
    for path in sorted(
        {*programs, *map(_in_real_folder, (*libraries, *converters)), *map(Path, _DATA.split())}
    ):
        words += ["--ro-bind-try", str(path), str(path)]
    for device in (path for pattern in _GPU_DEVICES for path in Path("/dev").glob(pattern)):
        words += ["--dev-bind", str(device), str(device)]
    return tuple(words)


def _in_real_folder(path: Path) -> Path:
    return path.parent.resolve() / path.name


def _libraries_of(programs: Iterable[Path]) -> set[Path]:
    listing = process.run(["ldd", *programs], env={"PATH": os.pathsep.join(_PROGRAM_FOLDERS)}).stdout
    return set(map(Path, re.findall(r"(/\S+) \(0x", listing)))


def _expected_libraries() -> Iterator[Path]:
    if ldconfig := shutil.which("ldconfig", path=os.pathsep.join(_PROGRAM_FOLDERS)):
        for path in map(Path, re.findall(r"=> (/.*)", process.run([ldconfig, "-p"]).stdout)):
            if _EXPECTED_LIBRARY.fullmatch(path.name) and path.parent.name != "stubs":
                with suppress(OSError):
                    yield from (path, path.resolve(strict=True))

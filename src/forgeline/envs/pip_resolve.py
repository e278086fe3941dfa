"""Resolve a pip section against the conda packages of its environment, for any platform.

uv is given an empty wheel for each distribution that a conda package provides. So it takes those as present,
and does not fetch what their PyPI builds would need, such as PyTorch's copy of CUDA.
"""

import re
import shlex
import sys
import tempfile
import zipfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from packaging.utils import canonicalize_name
from packaging.version import InvalidVersion, Version

from forgeline.conda import downloads
from forgeline.conda.solver import Solver
from forgeline.envs import uv
from forgeline.envs.pip_section import CONSTRAINT, PipSection, is_resolver_option
from forgeline.model.locks import PipPackage
from forgeline.model.records import PackageRecord
from forgeline.model.specs import spec_name
from forgeline.util import files

_METADATA = re.compile(r"(?:.*/)?site-packages/([\w.]+)-([^-/]+)(?:-py[\d.]+)?\.(?:dist|egg)-info(?:/.*)?")
_TARGETS = {
    "linux-64": "x86_64-manylinux_2_28",
    "linux-aarch64": "aarch64-manylinux_2_28",
    "osx-64": "x86_64-apple-darwin",
    "osx-arm64": "aarch64-apple-darwin",
    "win-64": "x86_64-pc-windows-msvc",
    "win-arm64": "aarch64-pc-windows-msvc",
}


@dataclass(frozen=True, kw_only=True)
class Distribution:
    version: str
    record: PackageRecord


def distributions(records: Sequence[PackageRecord], solver: Solver) -> dict[str, Distribution]:
    """What the conda packages provide, by PyPI name, from their lists of files."""
    users = [record for record in records if "python" in map(spec_name, record.depends)]
    found = {}
    for record, listing in downloads.read_info_files(users, "paths.json", worker=solver.worker).items():
        for match in filter(
            None, (_METADATA.fullmatch(entry["_path"]) for entry in listing.get("paths", ()))
        ):
            with suppress(InvalidVersion):
                found[str(canonicalize_name(match[1]))] = Distribution(
                    version=str(Version(match[2])), record=record
                )
    return found


def target_options(records: Sequence[PackageRecord], platform: str) -> list[str]:
    version = next((re.match(r"\d+(\.\d+){,2}", r.version) for r in records if r.name == "python"), None)
    if not version or platform not in _TARGETS:
        raise uv.UvError(
            f"uv cannot resolve for {platform}" if version else "the conda packages have no python"
        )
    return [
        "--python",
        sys.executable,
        "--python-version",
        version[0],
        "--python-platform",
        _TARGETS[platform],
    ]


def resolve(
    section: PipSection,
    provided: Mapping[str, Distribution],
    earlier: Sequence[PipPackage],
    target: Sequence[str],
    *,
    folder: Path,
    offline: bool,
) -> tuple[PipPackage, ...]:
    """The packages to install. Raises `UvError`. Conda's are kept unless a requirement rules them out."""
    wanted = [
        line
        for line in section.requirements
        if not line.startswith(CONSTRAINT) and not is_resolver_option(line)
    ]
    # An empty wheel has no extras, and cannot be at another address.
    special = (re.match(r"([\w.-]+) *[\[@]", line) for line in wanted)
    kept = provided.keys() - {canonicalize_name(found[1]) for found in special if found}
    constraints = [
        line.removeprefix(CONSTRAINT) for line in section.requirements if line.startswith(CONSTRAINT)
    ]
    # uv cannot build without isolation before the environment exists.
    resolver_options = [
        word
        for line in filter(is_resolver_option, section.requirements)
        if "isolation" not in line
        for word in shlex.split(line)
    ]
    preferred = [
        *(str(one) for one in earlier if not one.source),
        *(f"{n}=={d.version}" for n, d in provided.items()),
    ]
    with tempfile.TemporaryDirectory(prefix="forgeline-pip-") as temporary:
        scratch = Path(temporary)
        wheels = {name: _empty_wheel(scratch, name, provided[name].version) for name in kept}
        while True:
            stand_ins = [f"{name} @ {wheels[name].as_uri()}" for name in sorted(kept)]
            files.write_text(scratch / "constraints.txt", "\n".join([*constraints, *stand_ins]))
            files.write_text(scratch / "locked.txt", "\n".join(preferred))
            command: list[str | Path] = [
                "compile",
                "-",
                "-c",
                scratch / "constraints.txt",
                "-o",
                scratch / "locked.txt",
                *target,
            ]
            command += ["--generate-hashes", "--no-header", "--no-annotate", *resolver_options]
            command += [] if offline else ["--refresh"]  # uv's cache may lack new releases
            try:
                uv.run(command, section.index_options, cwd=folder, offline=offline, stdin="\n".join(wanted))
                break
            except uv.UvError as error:
                if not (conflicting := kept & _named_in_conflict(str(error))):
                    raise
                kept -= conflicting
        packages = list(_parse(files.read_text(scratch / "locked.txt")))
    return tuple(
        package
        for package in packages
        if package.name not in kept
        and not (package.name in provided and package.version == provided[package.name].version)
    )


def _empty_wheel(folder: Path, name: str, version: str) -> Path:
    stem = f"{name.replace('-', '_')}-{version}"
    with zipfile.ZipFile(path := folder / f"{stem}-py3-none-any.whl", "w") as wheel:
        wheel.writestr(
            f"{stem}.dist-info/METADATA", f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n"
        )
        wheel.writestr(f"{stem}.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\n")
        wheel.writestr(f"{stem}.dist-info/RECORD", "")
    return path


def _named_in_conflict(explanation: str) -> set[str]:
    """The packages that uv names, with a version, in explaining a conflict."""
    named = re.findall(
        r"([a-z0-9][a-z0-9-]*)(?:\{[^}]*\}|\[[^\]]*\])?(?:[<>]=?|[=!~]=)\d|URLs for package `([\w-]+)`",
        explanation,
    )
    return {name for pair in named for name in pair}


def _parse(text: str) -> Iterator[PipPackage]:
    for line in text.replace("\\\n", " ").splitlines():
        requirement, *hashes = map(str.strip, line.split("--hash=sha256:"))
        requirement = requirement.partition(" ; ")[0]
        if pinned := re.fullmatch(r"([\w.-]+)==(\S+)", requirement):
            if not hashes:
                raise uv.UvError(f"the index lists no SHA-256 for {requirement}")
            yield PipPackage(name=pinned[1], version=pinned[2], hashes=tuple(hashes))
        elif requirement.startswith("-e "):
            yield PipPackage(source=requirement[3:], editable=True)
        elif requirement and not requirement.startswith("#"):
            name, _, source = requirement.rpartition(" @ ")
            yield PipPackage(name=name, source=source, hashes=tuple(hashes))

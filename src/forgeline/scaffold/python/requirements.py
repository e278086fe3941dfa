"""Translates pip's requirements into conda's.

The names come from the mapping that conda-forge's bot keeps, as the newest conda-pypi package has it.
"""

import json
import re
from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property
from typing import Any

from conda_package_streaming.package_streaming import stream_conda_component
from packaging.requirements import Requirement
from packaging.specifiers import Specifier
from packaging.utils import canonicalize_name

from forgeline.conda import downloads
from forgeline.conda.solver import Solver
from forgeline.errors import UnavailableError
from forgeline.model.solutions import DEFAULT_CHANNELS
from forgeline.platforms import DEFAULT_PLATFORM

_MAPPING_PACKAGE, _MAPPING_FILE = "conda-pypi", "grayskull_pypi_mapping.json"

# The mapping lacks wheels that are named after their CUDA version, and requirements that only pin.
_NOT_MAPPED = {
    r"torch": "pytorch",  # also where the mapping cannot be read
    r"cupy-cuda\w+": "cupy",
    r"oldest-supported-numpy": "numpy",
    r"nvidia-cuda-runtime(-cu\d+)?": "cuda-cudart",
    r"nvidia-(cuda-(?:nvrtc|cupti)|cudnn|nccl)(-cu\d+)?": r"\1",
    r"nvidia-(cu(?:blas|fft|rand|solver|sparse)|nvjitlink)(-cu\d+)?": r"lib\1",
}
_LINUX = {
    "os_name": "posix",
    "sys_platform": "linux",
    "platform_system": "Linux",
    "platform_machine": "x86_64",
    "platform_python_implementation": "CPython",
    "implementation_name": "cpython",
    "extra": "",
}


class PackageNames:
    """Without the network, every name stays as it is, and `is_checked` is false."""

    def __init__(self, solver: Solver) -> None:
        self._solver = solver

    @property
    def is_checked(self) -> bool:
        return bool(self._mapping)

    def to_conda(self, name: str) -> str | None:
        """None if conda-forge has no such package."""
        name = canonicalize_name(name)
        special = (
            found.expand(to) for pattern, to in _NOT_MAPPED.items() if (found := re.fullmatch(pattern, name))
        )
        if mapped := next(special, None) or self._mapping.get(name, {}).get("conda_name"):
            return str(mapped)
        spellings = (name, name.replace("-", "_"))
        return next((one for one in spellings if one in self._published), None) if self.is_checked else name

    def providing(self, module: str) -> str | None:
        """The package with this import name."""
        entries = (entry for entry in self._mapping.values() if entry.get("import_name") == module)
        return (
            self.to_conda(module)
            if module.lower() in self._mapping
            else next((e["conda_name"] for e in entries), None)
        )

    def to_spec(self, requirement: Requirement) -> str | None:
        if not (name := self.to_conda(requirement.name)):
            return None
        return f"{name} {','.join(sorted(map(_to_bound, requirement.specifier), reverse=True))}".strip()

    @cached_property
    def _published(self) -> frozenset[str]:
        return frozenset(self._solver.names(DEFAULT_CHANNELS, DEFAULT_PLATFORM))

    @cached_property
    def _mapping(self) -> dict[str, Any]:
        with suppress(UnavailableError):
            records = self._solver.search([_MAPPING_PACKAGE], DEFAULT_CHANNELS, DEFAULT_PLATFORM)
            ranks = self._solver.version_ranks(record.version for record in records)
            for record in sorted(records, key=lambda record: ranks[record.version])[-1:]:
                package = downloads.download(record, worker=self._solver.worker)
                for tar, member in stream_conda_component(package, component="pkg"):
                    if member.name.endswith(_MAPPING_FILE) and (stream := tar.extractfile(member)):
                        return {canonicalize_name(name): entry for name, entry in json.load(stream).items()}
        return {}


def pythons_that_need(requirement: Requirement, pythons: Sequence[str]) -> list[str]:
    """Evaluate its marker for each of these Pythons, on Linux."""

    def applies(version: str) -> bool:
        versions = {"python_version": version, "python_full_version": f"{version}.0"}
        return requirement.marker is None or requirement.marker.evaluate(_LINUX | versions)

    return list(filter(applies, pythons))


def _to_bound(specifier: Specifier) -> str:
    """conda has no `===`, and no local versions such as `+cu121`."""
    operator, version = specifier.operator.replace("===", "=="), specifier.version.partition("+")[0]
    return version if operator == "==" and version.endswith("*") else operator + version

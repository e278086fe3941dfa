"""The public result of an audit, for both the JSON and the Python API."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Self

from forgeline.audit.run import PackageAudit
from forgeline.binary import Binary
from forgeline.cuda import Verdict
from forgeline.findings import Finding


@dataclass(frozen=True, kw_only=True)
class BinaryResult:
    path: str
    needed: tuple[str, ...]
    run_path: tuple[str, ...]
    symbol_versions: Mapping[str, tuple[str, ...]]
    sass: tuple[str, ...]
    ptx: tuple[str, ...]

    @classmethod
    def of(cls, binary: Binary) -> Self:
        return cls(
            path=binary.path,
            needed=binary.linkage.needed,
            run_path=binary.linkage.run_path,
            symbol_versions=binary.linkage.symbol_versions,
            sass=tuple(map(str, binary.sass)),
            ptx=tuple(map(str, binary.ptx)),
        )


@dataclass(frozen=True, kw_only=True)
class PackageResult:
    path: str
    name: str
    version: str
    build: str
    binaries: tuple[BinaryResult, ...]
    gpus: Mapping[str, Verdict]
    """By compute capability, such as `7.0`. Empty for a package without GPU code."""
    limited_by: Mapping[str, tuple[str, ...]]
    """The binaries behind each verdict that is not `native`."""
    failing_kernels: Mapping[str, Mapping[str, tuple[str, ...]]] = field(default_factory=dict)
    """For each GPU on which only part of a binary runs: the binary, and the first few kernels that fail."""

    @classmethod
    def of(cls, audited: PackageAudit) -> Self:
        package = audited.package
        table = {str(gpu.capability): support for gpu, support in audited.gpus.items()}
        return cls(
            path=package.path,
            name=package.metadata.name,
            version=package.metadata.version,
            build=package.metadata.build,
            binaries=tuple(map(BinaryResult.of, package.binaries)),
            gpus={gpu: support.verdict for gpu, support in table.items()},
            limited_by={gpu: support.limited_by for gpu, support in table.items() if support.limited_by},
            failing_kernels={
                gpu: {part.path: part.names for part in support.failing}
                for gpu, support in table.items()
                if support.failing
            },
        )


@dataclass(frozen=True, kw_only=True)
class AuditResult:
    packages: tuple[PackageResult, ...]
    findings: tuple[Finding, ...]
    """Sorted by severity. The `file` of each is the `path` of its package."""

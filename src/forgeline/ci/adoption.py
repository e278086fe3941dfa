"""Audit packages that the plain builder made, and write the build records that merging needs."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from forgeline import __version__, settings
from forgeline.build.built_packages import channels_in
from forgeline.build.fingerprints import Fingerprinter
from forgeline.build.package_audit import audited, findings_in
from forgeline.build.record import BuildRecord, record_path, write_record
from forgeline.conda import indexer
from forgeline.conda.solver import Solver
from forgeline.conda.worker import reusing_workers
from forgeline.errors import InputError
from forgeline.feedstock import Matrix, Output, Variant, build_order
from forgeline.findings import Finding, has_errors, merge_findings
from forgeline.model.records import stem_of
from forgeline.platforms import installs_on
from forgeline.util import files


@dataclass(frozen=True, kw_only=True)
class AdoptionResult:
    packages: tuple[Path, ...]
    """Those that now have a build record."""
    findings: tuple[Finding, ...]


@reusing_workers()
def adopt(matrix: Matrix, results: Sequence[Path]) -> AdoptionResult:
    """Take the platform's packages that have no record. One that fails its audit gets none."""
    with Solver() as solver:
        listing = build_order(matrix, solver).outputs
    chosen, fingerprints = settings.load(matrix.feedstock.root), Fingerprinter(matrix.feedstock, results)
    adopted, findings = [], list[Finding]()
    for channel in channels_in(results):
        packages = [
            package
            for package in indexer.packages_in(channel)
            if installs_on(package.parent.name, matrix.options.platform) and not record_path(package).exists()
        ]
        if packages:
            indexer.index(channel)
        for package in packages:
            variant, output = _output_of(package, matrix)
            record = BuildRecord(
                package=package.name,
                sha256=files.sha256(package),
                output=output.stem,
                variant=variant.id,
                matrix=listing,
                forgeline=__version__,
                inputs=replace(fingerprints.inputs(variant, output), builder="run without forgeline"),
                environments={},
                tests="none",
                skipped_tests=(),
                platform=variant.platform,
            )
            record = audited({package: record}, variant, chosen)[package]
            findings += (own := findings_in([record], variant, chosen))
            if not has_errors(own):
                write_record(record, package)
                adopted.append(package)
    return AdoptionResult(packages=tuple(adopted), findings=merge_findings(findings))


def _output_of(package: Path, matrix: Matrix) -> tuple[Variant, Output]:
    stem = stem_of(package.name)
    for variant in matrix.variants:
        for output in variant.outputs:
            if (output.subdir, output.stem) == (package.parent.name, stem):
                return variant, output
    platform = matrix.options.platform
    fix = f"Compare with `forgeline matrix --platform {platform}`, and build from the same commit and pins."
    raise InputError(f"is not in the matrix for {platform}", file=files.display_path(package), fix=fix)

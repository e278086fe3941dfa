"""Load packages in the environment that a machine gets, and judge the failures as `audit` does."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

from forgeline.audit.checks import missing_libraries, run_paths, symbols
from forgeline.audit.context import AuditContext
from forgeline.audit.environments import PackageEnvironment
from forgeline.audit.load_failures import load_packages
from forgeline.audit.load_report import LoadFailure
from forgeline.audit.prefix import Prefix
from forgeline.audit.providers import Dependencies, Provider
from forgeline.binary import Package
from forgeline.findings import Finding, has_errors
from forgeline.model.records import PackageRecord

_FAILURE_CHECKS = (
    missing_libraries.missing_library,
    missing_libraries.needed_by_path,
    run_paths.unreachable_libraries,
    symbols.symbol_version,
    symbols.undefined_symbol,
)


@dataclass(frozen=True, kw_only=True)
class LoadResult:
    findings: tuple[Finding, ...]
    """The failures, and what was left unchecked."""
    failing: tuple[str, ...]
    """The paths of the binaries that certainly do not load."""


def load_picked(
    packages: Mapping[PackageRecord, Package], others: Dependencies
) -> dict[PackageRecord, LoadResult]:
    """`others` is the rest of the environment."""
    contexts = load_together(list(packages.values()), others)
    return {record: _result(context) for record, context in zip(packages, contexts, strict=True)}


def load_together(packages: Sequence[Package], others: Dependencies) -> list[AuditContext]:
    """What the checks of `audit` need to know of each package, in an environment of them and the others."""
    own = [Provider.of(package) for package in packages]
    reports = load_packages(list(zip(packages, own, strict=True)), Prefix([*own, *others.required]))
    contexts = []
    for package, provider, report in zip(packages, own, reports, strict=True):
        rest = tuple(other for other in report.prefix.providers if other is not provider)
        environment = PackageEnvironment(dependencies=replace(others, required=rest), loading=report)
        contexts.append(
            AuditContext(
                package=package, environment=environment, gpus={}, target_gpus=(), served_elsewhere=()
            )
        )
    return contexts


def findings_for(context: AuditContext, failures: Iterable[LoadFailure]) -> list[Finding]:
    """What `audit` would report if these were the package's only load failures."""
    loading = replace(context.environment.loading, failures=list(failures))
    narrowed = replace(context, environment=replace(context.environment, loading=loading))
    return [finding for check in _FAILURE_CHECKS for finding in check(narrowed)]


def _result(context: AuditContext) -> LoadResult:
    failures = context.environment.loading.failures
    by_path: dict[str, list[LoadFailure]] = {}
    for failure in failures:
        own = failure.binary if failure.binary.path in context.package.files else failure.entry
        by_path.setdefault(own.path, []).append(failure)
    findings = (
        *findings_for(context, failures),
        *missing_libraries.cuda_library_opened_by_name(context),
        *symbols.unchecked_libraries(context),
    )
    failing = (path for path, each in by_path.items() if has_errors(findings_for(context, each)))
    return LoadResult(findings=findings, failing=tuple(failing))

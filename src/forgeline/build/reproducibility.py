"""`build --verify`: check that a package comes out the same when it is built again."""

import logging
from collections.abc import Sequence
from pathlib import Path

from forgeline.build.cache_status import CacheStatus
from forgeline.build.failures import log_excerpt
from forgeline.build.package_build import run_builder
from forgeline.build.package_info import differing_files
from forgeline.build.package_secrets import remove_recorded_secrets, with_recorded_secrets
from forgeline.build.variant_job import VariantJob
from forgeline.builders.protocol import BuildContext, BuildRequest
from forgeline.findings import Finding
from forgeline.rules.build import BUILD_FAILED, NOT_REPRODUCIBLE
from forgeline.util import files

_NAMED = 20

_log = logging.getLogger(__name__)


def verify(job: VariantJob, statuses: Sequence[CacheStatus]) -> list[Finding]:
    """Rebuild up-to-date packages without caches, and compare. The work folder must be empty."""
    _log.info("%s: building again to verify", job.variant.id)
    builder, context = job.variant.recipe.builder, job.context(empty_cache=True)
    packages = {one.package: one.output for one in statuses if one.package}
    job.stage(context, list(packages))
    rebuilt: list[Path] = []

    def rebuild(request: BuildRequest, context: BuildContext) -> bool:
        as_built = [with_recorded_secrets(one, job.secrets, context.folder / "as-built") for one in packages]
        rebuilt.extend(builder.rebuild(request, as_built, context) or ())
        return bool(rebuilt)

    wraps = not any(one.record and one.record.packages_compiler for one in statuses)
    if not run_builder(job, statuses, context, rebuild, wraps_compilers=wraps).succeeded:
        raise job.failure(
            BUILD_FAILED,
            f"{job.variant.id} did not build again\n{log_excerpt(job.build_log.lines)}",
        )
    findings = []
    for package, output in packages.items():
        again = job.find_package(output, rebuilt)
        remove_recorded_secrets(again, job.secrets)
        if builder.quirks.rebuilds_identically:
            if files.sha256(again) != files.sha256(package):
                findings.append(_finding(package, differing_files(package, again)))
        elif payload := [name for name in differing_files(package, again) if not name.startswith("info/")]:
            findings.append(_finding(package, payload))
    return findings


def _finding(package: Path, names: Sequence[str]) -> Finding:
    more = [f"and {len(names) - _NAMED} more"] if len(names) > _NAMED else []
    listed = [*names[:_NAMED], *more] or ["(its files are equal, but the archive is not)"]
    message = "\n".join([f"{package.name} came out different in:", *listed])
    return NOT_REPRODUCIBLE.finding(message, file=files.display_path(package))

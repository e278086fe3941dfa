"""Building a published package a second time, with nothing cached, to see that it comes out the same."""

import logging
from collections.abc import Iterator, Sequence
from pathlib import Path

from forgeline.build.cache_status import Standing
from forgeline.build.failures import excerpt
from forgeline.build.package_info import differing_files
from forgeline.build.pipeline import Job
from forgeline.builders.rattler_build import builder
from forgeline.feedstock.clean_copy import mirror
from forgeline.feedstock.sources import local_sources
from forgeline.findings import Finding
from forgeline.rules.build import BUILD_FAILED, NOT_REPRODUCIBLE
from forgeline.util import files

_NAMED = 20

_log = logging.getLogger(__name__)


def verify(job: Job, standings: Sequence[Standing]) -> list[Finding]:
    """`job` has an empty folder, and `standings` all stand."""
    _log.info("%s: building again to verify", job.variant.id)
    packages = [one.package for one in standings if one.package]
    if job.variant.recipe.builder == "rattler-build":
        return list(_whole_files(job, packages))
    # conda-build cannot repeat a time stamp, so its metadata always differs.
    context = job.context(empty_cache=True)
    job.stage(context)
    made = job.compile(context)
    findings = []
    for package, one in zip(packages, standings, strict=True):
        names = differing_files(package, job.made_for(one.output, made))
        if payload := [name for name in names if not name.startswith("info/")]:
            findings.append(_finding(package, payload))
    return findings


def _whole_files(job: Job, packages: Sequence[Path]) -> Iterator[Finding]:
    context = job.context(empty_cache=True)
    job.stage(context, packages)
    sources = [source.path for source in local_sources(job.variant)]
    beside_recipe = mirror(job.variant.recipe.folder, job.folder / "tree", copied=sources).parent
    for package in packages:
        job.transcript.heading(f"Building {package.name} again")
        with job.turn_to_compile:
            again = builder.rebuild(package, context, beside_recipe=beside_recipe)
        if again is None:
            raise job.failure(
                BUILD_FAILED, f"{package.name} did not build again\n{excerpt(job.transcript.lines)}"
            )
        if files.sha256(again) != files.sha256(package):
            yield _finding(package, differing_files(package, again))
        again.unlink()


def _finding(package: Path, names: Sequence[str]) -> Finding:
    more = [f"and {len(names) - _NAMED} more"] if len(names) > _NAMED else []
    listed = [*names[:_NAMED], *more] or ["(its files are equal, but the archive is not)"]
    message = "\n".join([f"{package.name} came out different in:", *listed])
    return NOT_REPRODUCIBLE.finding(message, file=files.shown(package))

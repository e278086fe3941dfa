"""Run a package's tests: after a build, or with `forgeline test` on any machine."""

import logging
import re
import time
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from forgeline.build import work_folders
from forgeline.build.build_log import BuildLog, open_log
from forgeline.build.channel import link_or_copy
from forgeline.build.emulation.emulators import emulator_for
from forgeline.build.emulation.run import run_emulated
from forgeline.build.failures import OUTAGE_ADVICE, advice_for, is_outage, log_excerpt
from forgeline.build.package_info import read_info
from forgeline.build.variant_secrets import secrets_around
from forgeline.builders.protocol import BuildContext
from forgeline.builders.registry import builder_for_tests
from forgeline.conda import indexer
from forgeline.conda.indexer import packages_in
from forgeline.conda.solver import Solver
from forgeline.errors import InputError, NothingSelectedError, UnavailableError
from forgeline.feedstock.build_machine import implied_cuda
from forgeline.feedstock.options import as_channels, one_or_many
from forgeline.findings import Finding, has_errors, merge_findings
from forgeline.model.flavors import cuda_specs
from forgeline.model.records import PACKAGE_SUFFIXES, without_build_records
from forgeline.model.solutions import DEFAULT_CHANNELS
from forgeline.model.specs import spec_name
from forgeline.platforms import current_platform, installs_on, is_subdir
from forgeline.rules.build import GPU_TEST_SKIPPED, TEST_FAILED, TEST_SKIPPED
from forgeline.util import files
from forgeline.util.cache import cache_dir

_ABOUT_GPU = re.compile(r"gpu|cuda", re.IGNORECASE)
_WHAT_TO_NAME = "Name a package, or the folder that `forgeline build` built into."

_log = logging.getLogger(__name__)


RunStatus = Literal["passed", "failed", "none", "skipped"]


@dataclass(frozen=True, kw_only=True)
class TestRun:
    status: RunStatus
    """`none` if the package has no test section, and `skipped` if none of its tests can run here."""
    skipped: tuple[str, ...] = ()
    """The lines of the tests' output that begin with SKIPPED."""
    cause: str = ""
    emulator: str = ""


@dataclass(frozen=True, kw_only=True)
class TestResult:
    package: Path
    status: RunStatus
    """Also `failed` where a GPU was required and a GPU test was skipped."""
    skipped_tests: tuple[str, ...]
    log: Path
    seconds: float
    findings: tuple[Finding, ...]
    emulator: str = ""
    """`qemu` or `Wine`, if the tests ran in one."""


@dataclass(frozen=True, kw_only=True)
class PackageTestsResult:
    results: tuple[TestResult, ...]
    findings: tuple[Finding, ...]
    """The findings of all packages, sorted by severity."""


def run_package_tests(
    paths: Path | str | Iterable[Path | str],
    *,
    channels: Path | str | Iterable[Path | str] = DEFAULT_CHANNELS,
    require_gpu: bool = False,
) -> PackageTestsResult:
    """Run the test sections of packages, or of all the packages in a channel, each in a fresh environment.

    Dependencies come from the given packages, then from each one's own channel, then from `channels`.
    """
    named = without_build_records([Path(path) for path in one_or_many(paths)])
    found = (package for path in named for package in _find_packages(path))
    if not (packages := {package: read_info(package)["index.json"] for package in found}):
        raise InputError("there is nothing to test", fix=_WHAT_TO_NAME)
    with Solver() as solver:
        has_driver = any(spec_name(name) == "__cuda" for name in solver.detected_virtual_packages())
    tester = _Tester(packages, as_channels(channels) or DEFAULT_CHANNELS, has_driver, require_gpu)
    secrets_around(tester.channels)
    results = tuple(map(tester.test, packages))
    return PackageTestsResult(
        results=results, findings=merge_findings(finding for one in results for finding in one.findings)
    )


def _find_packages(path: Path) -> list[Path]:
    if path.is_dir():
        loose = sorted(file for file in path.iterdir() if file.name.endswith(PACKAGE_SUFFIXES))
        if not (packages := packages_in(path) or loose):
            raise NothingSelectedError("holds no package", file=path, fix=_WHAT_TO_NAME)
        return [package.absolute() for package in packages]
    if not path.is_file():
        raise InputError("does not exist", file=path, fix=_WHAT_TO_NAME)
    if not path.name.endswith(PACKAGE_SUFFIXES):
        raise InputError("is not a .conda or .tar.bz2 package", file=path, fix=_WHAT_TO_NAME)
    return [path.absolute()]


@dataclass(frozen=True)
class _Tester:
    packages: Mapping[Path, Mapping[str, Any]]
    """Each with its index.json."""
    channels: tuple[str, ...]
    has_driver: bool
    require_gpu: bool

    def test(self, package: Path) -> TestResult:
        _log.info("Testing %s", package.name)
        started, log = time.monotonic(), cache_dir("logs") / f"test-{package.name}.log"
        depends = self.packages[package].get("depends", ())
        with (
            work_folders.work_folder(f"test {package.name}", package.name) as folder,
            open_log(package.name, log) as build_log,
        ):
            work_folders.empty(folder)
            # With no driver, a GPU build is installed all the same, for the tests that need none.
            override = None if self.has_driver else implied_cuda(depends)
            context = BuildContext(
                folder=folder,
                channels=self.channels,
                cuda=override,
                on_line=build_log.add,
                on_heading=build_log.heading,
            )
            run = run_staged_tests(self._stage(package, context.staging), context, build_log)
            work_folders.remove(folder)
        findings: tuple[Finding, ...]
        if run.status == "failed":
            findings = (_failure(package, run, log, by_outage=is_outage(build_log.lines)),)
        else:
            findings = tuple(self._skips(package, run, wants_gpu=bool(cuda_specs(depends))))
        return TestResult(
            package=package,
            status="failed" if has_errors(findings) else run.status,
            skipped_tests=run.skipped,
            log=log,
            seconds=time.monotonic() - started,
            findings=findings,
            emulator=run.emulator,
        )

    def _stage(self, package: Path, staging: Path) -> Path:
        channel = package.parent.parent
        neighbours = packages_in(channel) if (channel / "noarch" / "repodata.json").is_file() else []
        for neighbour in neighbours:
            link_or_copy(neighbour, staging / neighbour.parent.name / neighbour.name)
        places = {given: staging / _subdir(index) / given.name for given, index in self.packages.items()}
        for given in (*places, package):
            link_or_copy(given, places[given])
        indexer.index(staging)
        return places[package]

    def _skips(self, package: Path, run: TestRun, *, wants_gpu: bool) -> Iterable[Finding]:
        file = files.display_path(package)
        on_gpu = [line for line in run.skipped if _ABOUT_GPU.search(line)]
        if self.require_gpu and wants_gpu and not (on_gpu or self.has_driver):
            yield GPU_TEST_SKIPPED.finding(
                f"{package.name} is a GPU build, and there is no driver", file=file
            )
        for line in run.skipped:
            rule = GPU_TEST_SKIPPED if self.require_gpu and line in on_gpu else TEST_SKIPPED
            yield rule.finding(line, file=file)


def _failure(package: Path, run: TestRun, log: Path, *, by_outage: bool) -> Finding:
    details, file = f"{run.cause}\nlog: {files.display_path(log)}", files.display_path(package)
    if by_outage:
        fix = f"{OUTAGE_ADVICE}, then run the command again."
        message = f"{package.name} could not be tested\n{details}"
        return Finding.from_error(UnavailableError(message, file=file, fix=fix))
    fix = f"{advice_for(run.cause)}, then build the package again."
    return TEST_FAILED.finding(f"{package.name} failed its tests\n{details}", file=file, fix=fix)


def _subdir(index: Mapping[str, Any]) -> str:
    subdir = str(index.get("subdir"))
    return subdir if is_subdir(subdir) else current_platform()


def run_staged_tests(package: Path, context: BuildContext, build_log: BuildLog) -> TestRun:
    """Test a staged package with the tool that made it or, if it is for another platform, in an emulator."""
    info = read_info(package)
    if not (info.get("tests/tests.yaml") or any(name.startswith("test/") for name in info)):
        return TestRun(status="none")
    if installs_on(subdir := package.parent.name, current_platform()):
        build_log.heading(f"Testing {package.name}")
        status: RunStatus = "passed" if builder_for_tests(info).test(package, context) else "failed"
        name = ""
    elif isinstance(emulator := emulator_for(subdir, isolated=context.sandbox is not None), str):
        return TestRun(status="skipped", skipped=(f"SKIPPED: {emulator}",))
    else:
        build_log.heading(f"Testing {package.name} under {emulator.name}")
        status, name = run_emulated(package, info["index.json"], emulator, context), emulator.name
    if status == "failed":
        return TestRun(status=status, cause=log_excerpt(build_log.lines), emulator=name)
    return TestRun(status=status, skipped=tuple(dict.fromkeys(build_log.skipped)), emulator=name)

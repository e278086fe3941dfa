"""Running one package's test section."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from forgeline.build import workshop
from forgeline.build.contents import read_info
from forgeline.build.excerpt import excerpt
from forgeline.engines import conda_build, rattler_build
from forgeline.engines.builder import BuilderEngine, Site
from forgeline.engines.solver import current_platform

RunStatus = Literal["passed", "failed", "none", "skipped"]


@dataclass(frozen=True, kw_only=True)
class TestRun:
    status: RunStatus
    """`none` if the package has no test section, and `skipped` if it is for another platform."""
    skipped: tuple[str, ...] = ()
    """The lines of the tests' output that begin with SKIPPED."""
    cause: str = ""


def run_staged(package: Path, site: Site, transcript: workshop.Transcript) -> TestRun:
    """Test a staged package with the tool that made it."""
    info = read_info(package)
    if not (info.get("tests/tests.yaml") or any(name.startswith("test/") for name in info)):
        return TestRun(status="none")
    if (subdir := package.parent.name) not in ("noarch", current_platform()):
        return TestRun(
            status="skipped", skipped=(f"SKIPPED: {subdir} tests cannot run on {current_platform()}",)
        )
    engine: BuilderEngine = rattler_build if "tests/tests.yaml" in info else conda_build
    transcript.heading(f"Testing {package.name}")
    if not engine.test(package, site):
        return TestRun(status="failed", cause=excerpt(transcript.lines))
    return TestRun(status="passed", skipped=tuple(dict.fromkeys(transcript.skipped)))

"""Building a matrix into a channel that only ever shows tested, audited, whole packages."""

from forgeline.build.result import BuildResult, VariantResult
from forgeline.build.retesting import TestResult, run_package_tests
from forgeline.build.run import build

__all__ = ["BuildResult", "TestResult", "VariantResult", "build", "run_package_tests"]

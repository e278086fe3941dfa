"""Building a matrix into a channel that only ever shows tested, audited, whole packages."""

from forgeline.build.result import BuildResult, VariantResult
from forgeline.build.run import build
from forgeline.build.shards import Shard
from forgeline.build.testing import TestResult, run_package_tests

__all__ = ["BuildResult", "Shard", "TestResult", "VariantResult", "build", "run_package_tests"]

"""`forgeline build` and `forgeline test`: build a matrix into a local channel, and test packages."""

from forgeline.build.package_tests import run_package_tests
from forgeline.build.results import BuildResult, VariantResult
from forgeline.build.run import build_matrix

__all__ = ["BuildResult", "VariantResult", "build_matrix", "run_package_tests"]

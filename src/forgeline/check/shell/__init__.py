"""Traces a bash script for one variant, without running any of it."""

from forgeline.check.shell.expansion import UNKNOWN, expand
from forgeline.check.shell.interpreter import ShellStep, ShellTrace, trace

__all__ = ["UNKNOWN", "ShellStep", "ShellTrace", "expand", "trace"]

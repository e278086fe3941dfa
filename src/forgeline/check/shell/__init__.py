"""Traces a bash script for one variant, without running any of it."""

from forgeline.check.shell.expansion import UNKNOWN
from forgeline.check.shell.interpreter import Step, Trace, trace

__all__ = ["UNKNOWN", "Step", "Trace", "trace"]

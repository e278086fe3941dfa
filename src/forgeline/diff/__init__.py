"""`forgeline diff`: compare two variant matrices."""

from forgeline.diff.compare import Difference
from forgeline.diff.run import diff

__all__ = ["Difference", "diff"]

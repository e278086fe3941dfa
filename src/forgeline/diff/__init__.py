"""`forgeline diff`: what a reviewer must see of a change to a feedstock."""

from forgeline.diff.migration import solved_before
from forgeline.diff.results import Review
from forgeline.diff.run import diff

__all__ = ["Review", "diff", "solved_before"]

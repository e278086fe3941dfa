"""`forgeline check`: find what is wrong with a feedstock before anything is compiled."""

from forgeline.check.run import check_feedstock, check_matrix

__all__ = ["check_feedstock", "check_matrix"]

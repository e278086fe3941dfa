"""Finding a broken matrix before anything is compiled, and comparing two matrices."""

from forgeline.check.comparison import Difference
from forgeline.check.feedstocks import check_feedstock
from forgeline.check.judging import check_matrix
from forgeline.check.revisions import diff

__all__ = ["Difference", "check_feedstock", "check_matrix", "diff"]

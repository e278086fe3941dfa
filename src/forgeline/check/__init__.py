"""Finding a broken matrix before anything is compiled, and comparing two matrices."""

from forgeline.check.comparison import Change, Difference
from forgeline.check.feedstocks import Checked, check_feedstock
from forgeline.check.judging import check_matrix
from forgeline.check.revisions import diff

__all__ = ["Change", "Checked", "Difference", "check_feedstock", "check_matrix", "diff"]

import re

from forgeline.findings import Finding
from forgeline.report import Report
from forgeline.report.github import step_summary


def test_a_summary_past_githubs_limit_is_cut_at_a_row_and_says_so():
    findings = [Finding(rule="a", severity="note", message="é" * 500 + str(n)) for n in range(2000)]
    summary = step_summary(Report(title="t", findings=findings))
    assert re.search(r"é\d+\n\nThe rest", summary)
    assert 2**18 < len(summary.encode()) < 2**19
    assert summary.endswith("\n\nThe rest is in the step's log.\n")

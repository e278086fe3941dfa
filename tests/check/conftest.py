import pytest

from forgeline.check import check_feedstock
from forgeline.feedstock import MatrixOptions


@pytest.fixture
def lint(write):
    """The findings of one rule for a feedstock made of these files."""

    def call(rule, files, **options):
        checked = check_feedstock(
            write(files), options=MatrixOptions(**{"platform": "linux-64"} | options), solve=False
        )
        return [finding for finding in checked.findings if finding.rule == rule]

    return call

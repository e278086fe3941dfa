import pytest

from forgeline.errors import ForgelineError
from forgeline.rules import catalogue

FAILURES = [
    kind for kind in (ForgelineError, *ForgelineError.__subclasses__()) if kind.rule not in catalogue()
]


@pytest.mark.parametrize("failure", FAILURES)
def test_the_label_of_a_failure_is_explained_as_a_rule_is(forgeline, failure):
    outcome = forgeline("explain", failure.rule.upper())
    assert f"the exit status is {failure.exit_status}." in " ".join(outcome.out.split())

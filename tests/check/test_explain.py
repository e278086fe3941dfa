import subprocess
import sys
from pathlib import Path

from forgeline.rules import catalogue

ROOT = Path(__file__).parents[2]


def test_a_rule_is_explained(forgeline):
    rule, outcome = catalogue()["zip-length"], forgeline("explain", "zip-length")
    assert all(text in " ".join(outcome.out.split()) for text in (rule.summary, rule.why, rule.fix))


def test_without_a_name_the_rules_are_listed(forgeline):
    assert [rule["name"] for rule in forgeline("explain", "--format=json").json["rules"]] == list(catalogue())


def test_a_misspelt_name_gets_the_nearest(forgeline):
    outcome = forgeline("explain", "zip-lenght")
    assert (outcome.status, "Did you mean zip-length?" in outcome.err) == (2, True)


def test_the_rule_page_is_current():
    page = subprocess.check_output([sys.executable, ROOT / "scripts/rule_page.py"], encoding="utf-8")
    advice = "python scripts/rule_page.py > docs/reference/rules.md"
    assert (ROOT / "docs/reference/rules.md").read_text(encoding="utf-8") == page, advice

"""Whether .ci_support agrees with the recipe's own variant file."""

import pytest

from support.recipes import feedstock, pins, recipe

pytestmark = pytest.mark.real

RULE = "ignored-variant-file"
USES_ZLIB = recipe("requirements:\n  host:\n    - zlib")
MIGRATION = {".ci_support/migrations/zlib.yaml": "migrator_ts: 1\nzlib:  # [unix]\n  - '1.4'  # [unix]\n"}


def rendered(*versions, own, text=USES_ZLIB):
    jobs = {f".ci_support/linux_64_zlib{version}.yaml": pins(zlib=version) for version in versions}
    return feedstock(text, pins(zlib=own)) | jobs


def test_jobs_that_agree_are_no_fault(lint):
    assert not lint(RULE, rendered("1.2", "1.3", own=["1.2", "1.3"]))


def test_a_job_with_a_value_that_the_recipe_lacks_is_named(lint):
    [finding] = lint(RULE, rendered("1.2", "1.3", own="1.3"))
    assert finding.variants == ("zlib1.2",)
    assert "has zlib 1.2, and this file says 1.3" in finding.message
    assert "forgeline ci rerender --in-place" in finding.fix


def test_a_migration_overrules_the_recipe(lint):
    assert not lint(RULE, rendered("1.4", own="1.3") | MIGRATION)


def test_a_new_value_without_a_job_is_named(lint):
    [finding] = lint(RULE, rendered("1.2", own=["1.2", "1.3"]))
    assert "has no job with zlib 1.3" in finding.message


def test_a_skipped_value_needs_no_job(lint):
    text = USES_ZLIB + 'build:\n  skip: zlib == "1.3"\n'
    assert not lint(RULE, rendered("1.2", own=["1.2", "1.3"], text=text))

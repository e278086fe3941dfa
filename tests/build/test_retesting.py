"""What is tested and reported again without being built again."""

import pytest

from support.tiny import member

pytestmark = pytest.mark.real

USER = """\
package: {name: user, version: "1.0"}
build: {noarch: generic}
requirements: {run: [tiny * a_*]}
tests: [{script: 'grep one $PREFIX/share/tiny.txt'}]
"""


def test_a_change_that_breaks_another_recipes_package_is_not_published(tiny):
    tiny.write("recipe/user/recipe.yaml", USER)
    tiny.build("--only", "user")
    tiny.write("src/body.txt", "two\n")
    [finding] = tiny.build("--only", "a").json["findings"]
    assert (finding["rule"], finding["variants"]) == ("test-failed", ["a"])
    assert f"{tiny.package('user-*').name} failed its tests with the new tiny" in finding["message"]
    assert member(tiny.package("tiny-*"), "share/tiny.txt") == "a one"
    tiny.edit("recipe/user/recipe.yaml", "grep one", "grep two")
    assert tiny.statuses("--only", "user") == {"a": "built", "user": "built"}


def test_two_packages_may_change_together_for_the_one_that_needs_both(tiny):
    tiny.write("recipe/other/recipe.yaml", "package: {name: other, version: '1'}\n")
    tiny.write("recipe/other/build.sh", "echo a one > $PREFIX/other.txt\n")
    both = USER.replace("a_*]", "a_*, other]").replace("grep one", "cmp $PREFIX/other.txt")
    tiny.write("recipe/user/recipe.yaml", both)
    tiny.build("--only", "user")
    tiny.write("src/body.txt", "two\n")
    tiny.edit("recipe/other/build.sh", "one", "two")
    assert tiny.statuses("--only", "user") == {"a": "built", "other": "built", "user": "cached"}
    tiny.write("src/body.txt", "three\n")
    tiny.edit("recipe/other/build.sh", "two", "four")
    assert tiny.build("--only", "user").rules[0] == "test-failed"


def test_a_retry_after_a_failed_test_only_tests(tiny, tmp_path):
    tiny.write("src/hook.sh", f"echo >> {tmp_path}/builds\n")
    tiny.edit("recipe/recipe.yaml", "      - grep", f"      - test -e {tmp_path}/ready\n      - grep")

    def builds(*more):
        return tiny.statuses("--only", "a", *more)["a"], (tmp_path / "builds").read_text().count("\n")

    assert [builds(), builds(), builds("--force")] == [("failed", 1), ("failed", 1), ("failed", 2)]
    tiny.write("src/body.txt", "two\n")
    assert builds() == ("failed", 3)
    (tmp_path / "ready").touch()
    assert [builds(), builds()] == [("built", 3), ("cached", 3)]
    assert tiny.installed("tiny", "share/tiny.txt") == "a two"


def test_a_cached_variant_shows_its_findings_under_the_present_ignores(tiny):
    tiny.write("src/hook.sh", "mkdir -p $PREFIX/lib && cp /bin/true $PREFIX/lib/libcuda.so.1\n")
    tiny.write(
        "forgeline.toml", 'version = 1\n[[ignore]]\nrule = "ships-driver-library"\nreason = "A test."\n'
    )
    first = tiny.build("--only", "a")
    assert (first.status, "ships-driver-library" in first.rules) == (0, False)
    assert tiny.build("--only", "a").json["findings"] == first.json["findings"] != []
    (tiny.root / "forgeline.toml").unlink()
    outcome = tiny.build("--only", "a")
    assert (outcome.status, outcome.rules[0], outcome.json["results"][0]["status"]) == (
        1,
        "ships-driver-library",
        "cached",
    )

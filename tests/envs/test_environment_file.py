import shutil

import pytest

from support.shop import in_shell

pytestmark = pytest.mark.real


def test_an_environment_file_beside_the_recipe_and_alone(project, forgeline):
    text = "channels: [shop, defaults]\ndependencies:\n- lib=1\n- pip: [x]\nvariables: {LEVEL: 1.10}\n"
    (project / "environment.yml").write_text(text, encoding="utf-16", newline="\r\n")
    outcome = forgeline("env", "lock", "--format", "json")
    assert [lock["id"] for lock in outcome.json["locks"]] == ["cpu", "cuda12.8", "environment"]
    assert (outcome.rules, outcome.json["findings"][0]["line"]) == (["pip-not-locked"], 4)
    assert forgeline("env", "create", "--only", "environment", "--locked").status == 0
    shutil.rmtree(project / "recipe")
    assert in_shell("forgeline env run --locked -- printenv LEVEL").stdout == "1.10\n"


@pytest.mark.parametrize(
    ("text", "line", "message"),
    [
        ("dependencies:\n\t- lib", 2, "not valid YAML"),
        ("name: a\ndependancies: [lib]", 2, "unknown key"),
        ("dependencies: [lib]\ndependencies: [cc]", 2, "twice"),
        ("dependencies:\n- lib\n- cc: 1", 3, "where one value belongs"),
        ("dependencies: [lib]\nvariables:\n  URL: https://me:pw@a.test", 3, "holds credentials"),
        ("name: a", None, "lists no conda packages"),
        ("", None, "is not a mapping"),
    ],
)
def test_a_bad_environment_file(write, forgeline, text, line, message):
    outcome = forgeline("env", "lock", write({"dev.yml": text}) / "dev.yml", "--format", "json")
    [finding] = outcome.json["findings"]
    assert (outcome.status, finding["line"]) == (2, line)
    assert message in finding["message"]
    assert finding["fix"]

import json
import shutil

import pytest

from forgeline.conda import indexer
from forgeline.envs.pip_section import read_pip_section
from forgeline.errors import InputError
from forgeline.model import locks
from support.channels import add_package
from support.shop import in_shell

pytestmark = pytest.mark.real


def test_an_environment_file_beside_the_recipe_and_alone(project, forgeline):
    text = "channels: [shop, defaults]\ndependencies:\n- lib=1  # [osx]\nvariables: {LEVEL: 1.10}\n"
    (project / "environment.yml").write_text(text, encoding="utf-16", newline="\r\n")
    outcome = forgeline("env", "lock", "--format", "json")
    assert [lock["id"] for lock in outcome.json["locks"]] == ["cpu", "cuda12.8", "environment"]
    assert (outcome.rules, outcome.json["findings"][0]["line"]) == (["selector-ignored"], 3)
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
        ("dependencies: [lib]\nplatforms:\n- linux64", 3, "not a platform"),
        ("dependencies:\n- pip:\n  - numpy=1.2", 3, "not a pip requirement"),
        ("dependencies:\n- pip:\n  - -r absent.txt", 3, "is not a file here"),
        ("dependencies:\n- pip:\n  - --target x", 3, "cannot be locked"),
        ("dependencies:\n- pip:\n  - a @ https://me:pw@a.test/a.whl", 3, "holds credentials"),
        ("dependencies:\n- pip:\n  - --find-links ./bob's", 3, "No closing quotation"),
        ("dependencies:\n- pip:\n  - --no-binary 'a", 3, "No closing quotation"),
        ("", None, "is not a mapping"),
    ],
)
def test_a_bad_environment_file(write, forgeline, text, line, message):
    outcome = forgeline("env", "lock", write({"dev.yml": text}) / "dev.yml", "--format", "json")
    [finding] = outcome.json["findings"]
    assert (outcome.status, finding["line"]) == (2, line)
    assert message in finding["message"]
    assert finding["fix"]


def test_only_an_ssh_url_may_have_a_user_name(tmp_path):
    over_ssh = "a @ git+ssh://git@a.test/a.git"
    assert read_pip_section(tmp_path / "dev.yml", [(1, over_ssh)]).requirements == (over_ssh,)
    with pytest.raises(InputError, match="holds credentials"):
        read_pip_section(tmp_path / "dev.yml", [(1, "git+https://me:pw@a.test/asyncssh.git")])


PLATFORMS = """\
channels: [shop]
dependencies:
  - lib
  - helper  # [linux]
  - sel(osx): runtime
platforms: [linux-64, osx-arm64]
"""


@pytest.fixture
def two_platforms(project):
    for subdir in ("osx-arm64", "noarch"):
        (project.parent / "site/shop" / subdir).mkdir(exist_ok=True)
    for name in ("lib", "runtime"):
        add_package(project.parent / "site/shop", name, subdir="osx-arm64")
    indexer.index(project.parent / "site/shop")
    (project / "dev.yml").write_text(PLATFORMS)
    return project


def test_a_lock_for_each_platform(two_platforms, forgeline):
    assert forgeline("env", "lock", "dev.yml", "--format=json").rules == []
    found = {path.name: [r.name for r in locks.read(path).packages] for path in two_platforms.glob("locks/*")}
    assert found == {"dev.lock": ["helper", "lib"], "dev.osx-arm64.lock": ["lib", "runtime"]}


def test_a_lock_of_release_1_stays_current_although_more_of_its_file_is_read_now(two_platforms, forgeline):
    file, lock = two_platforms / "dev.yml", two_platforms / "locks/dev.lock"
    file.write_text("channels: [shop]\ndependencies:\n  - lib\n  - helper  # [osx]\n")
    forgeline("env", "lock", file)
    kept = {
        key: value
        for key, value in json.loads(lock.read_text()).items()
        if not key.startswith(("pip", "with"))
    }
    lock.write_text(old := json.dumps(kept | {"version": 1}))
    file.write_text(file.read_text() + "  - pip: [x]\nplatforms: [linux-64, osx-arm64]\n")
    checked = forgeline("env", "lock", file, "--check", "--format=json")
    assert (checked.status, checked.rules) == (0, ["pip-not-locked"])
    assert (forgeline("env", "create", file, "--locked").status, lock.read_text()) == (0, old)


def test_every_unavailable_pin_is_named(project, forgeline):
    (project / "dev.yml").write_text("channels: [shop]\ndependencies: [lib=9, helper, absent, math=1.0=odd]")
    [finding] = forgeline("env", "lock", "dev.yml", "--format=json").json["findings"]
    assert [line.split()[-1] for line in finding["message"].split("\n")[1:]] == [
        "lib=9",
        "absent",
        "math=1.0=odd",
    ]

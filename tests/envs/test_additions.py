"""`--with` and `--with-tests`."""

import pytest

from forgeline.conda import indexer
from forgeline.model import locks
from support.channels import add_package
from support.shop import RECIPE, edit

pytestmark = pytest.mark.real


@pytest.fixture
def lock(project, forgeline):
    shop = project.parent / "site/shop"
    add_package(shop, "runtime", "0.5")
    add_package(shop, "gdb", "1", depends=["runtime"])
    add_package(shop, "gdb", "2", depends=["runtime 0.5"])
    add_package(shop, "pytest")
    indexer.index(shop)
    (project / "recipe/recipe.yaml").write_text(
        RECIPE + "tests:\n  - script: pytest\n    requirements: {run: [pytest]}\n"
    )

    def call(*options):
        assert forgeline("env", "lock", "--only", "cpu", *options).status == 0
        return {record.name: record.version for record in locks.read(project / "locks/cpu.lock").packages}

    return call


def test_additions_are_remembered_and_move_nothing(lock, project):
    own, plain = lock(), (project / "locks/cpu.lock").read_text()
    assert lock("--with", "gdb") == own | {"gdb": "1"}
    assert lock("--with-tests") == lock("--update") == lock("--check") == own | {"gdb": "1", "pytest": "1.0"}
    lock("--without", "gdb", "--without-tests")
    assert (project / "locks/cpu.lock").read_text() == plain
    assert '"version": 1' in plain


def test_an_addition_that_would_move_a_pin_is_refused(lock, project, forgeline):
    lock()
    before = (project / "locks/cpu.lock").read_text()
    outcome = forgeline("env", "create", "--only", "cpu", "--with", "gdb 2")
    assert (outcome.status, (project / "locks/cpu.lock").read_text()) == (1, before)
    assert "needs runtime ==0.5" in outcome.err
    assert "the build's own packages stay" in outcome.err


def test_a_new_test_requirement_makes_the_lock_stale(lock, project, forgeline):
    lock("--with-tests")
    edit(project / "recipe/recipe.yaml", "[pytest]", "[pytest, gdb]")
    assert "the test requirement `gdb` is new" in forgeline("env", "lock", "--only", "cpu", "--check").out

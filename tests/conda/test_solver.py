import subprocess
import sys
from contextlib import suppress

import pytest

from forgeline.conda import indexer
from forgeline.conda.solver import Solver
from forgeline.conda.worker import reusing_workers
from forgeline.errors import InputError, UnavailableError
from forgeline.model.records import PackageRecord
from forgeline.model.solutions import SolveRequest, Unsolvable
from forgeline.model.specs import spec_name
from forgeline.platforms import virtual_packages
from support.channels import add_package
from support.mirror import serving


@pytest.fixture(scope="module")
def solver():
    with Solver() as shared:
        yield shared


@pytest.fixture
def solve(solver, demo):
    def call(*specs, **fields):
        [answer] = solver.solve([SolveRequest(specs=specs, **{"channels": (str(demo),)} | fields)])
        return answer

    return call


def names(solution):
    return [str(record) for record in solution.records]


def test_every_request_is_answered_in_order(solver, demo):
    specs = ["app", "lib >9", "lib >>1", "old", "app"]
    answers = solver.solve([SolveRequest(specs=(spec,), channels=(str(demo),)) for spec in specs])
    assert names(answers[0]) == names(answers[4]) == ["app-1.0-0", "lib-2.0-0"]
    assert "lib >9" in answers[1].explanation
    assert "'lib >>1' is not a valid match spec" in answers[2].explanation
    old = answers[3].get("old")
    assert (old.channel, old.subdir, old.noarch, old.file_name) == (
        "demo",
        "noarch",
        "generic",
        "old-1.0-0.tar.bz2",
    )


def test_no_virtual_package_is_assumed(solve):
    assert isinstance(solve("gpu"), Unsolvable)
    assert isinstance(solve("gpu", virtual_packages=virtual_packages("linux-64", cuda="11.8")), Unsolvable)
    assert names(solve("gpu", virtual_packages=virtual_packages("linux-64", cuda="12.4"))) == ["gpu-1.0-0"]


def test_constraints_narrow_but_add_nothing(solve):
    assert names(solve("app", constraints=("lib <2", "old"))) == ["app-1.0-0", "lib-1.0-0"]


def test_stand_ins_hide_the_channel_and_rank_among_themselves(solve):
    low, high = (PackageRecord(name="lib", version="0.1", build_number=n, depends=("old",)) for n in (1, 2))
    assert solve("app", unbuilt=(low, high)).get("lib") == high
    assert isinstance(solve("app", constraints=("lib >=1",), unbuilt=(low,)), Unsolvable)


def test_preferred_records_stay_only_while_they_fit(solve):
    earlier = solve("lib <2").records
    assert solve("app", preferred=earlier).get("lib") == earlier[0]
    assert solve("app", "lib >=2", preferred=earlier).get("lib").version == "2.0"


def test_a_local_channel_is_read_again_after_it_changed(solve, tmp_path):
    channel = tmp_path / "my chännel"
    for version in ("1", "2"):
        add_package(channel, "fresh", version)
        indexer.index(channel)
        assert names(solve("fresh", channels=(str(channel),))) == [f"fresh-{version}-0"]


def test_a_folder_without_an_index_is_bad_input(solve, tmp_path):
    with pytest.raises(InputError, match="is not a channel"):
        solve("lib", channels=(str(tmp_path),))


def test_search_matching_and_ordering(solver, demo):
    newer, older = solver.search(["lib"], [str(demo)], "linux-64")
    assert (newer.version, older.version) == ("2.0", "1.0")
    assert solver.matches([("lib >=2", newer), ("lib >=2", older), ("app", newer)]) == [True, False, False]
    ranks = solver.version_ranks(["1.10", "1.9", "1.9.0", "1.9a1"])
    assert ranks["1.9a1"] < ranks["1.9"] == ranks["1.9.0"] < ranks["1.10"]


@pytest.mark.parametrize("spec", ["zlib", "zlib>=1", "ZLIB 1.* *_0", "conda-forge::zlib=1", "zlib[build=x]"])
def test_spec_name(spec):
    assert spec_name(spec) == "zlib"


def test_a_worker_that_dies_is_reported_and_replaced():
    with Solver() as solver:
        solver.version_ranks(["1"])
        solver.worker._process.child.kill()
        with pytest.raises(UnavailableError, match="py-rattler ended"):
            solver.version_ranks(["1"])
        assert solver.version_ranks(["1"]) == {"1": 0}


def test_a_process_is_reused_only_within_the_block_and_not_after_a_failure():
    def child_of(solver):
        solver.version_ranks(["1"])
        return solver.worker._process.child

    with reusing_workers():
        with Solver() as solver:
            first = child_of(solver)
        with suppress(LookupError), Solver() as solver:
            assert child_of(solver) is first
            raise LookupError
        with Solver() as solver:
            second = child_of(solver)
        assert first.poll() is not None
        assert second.poll() is None
    with Solver() as solver:
        third = child_of(solver)
    assert None not in (second.poll(), third.poll())


def test_only_the_worker_imports_rattler():
    program = (
        "import importlib, pkgutil, sys, forgeline\n"
        "for module in pkgutil.walk_packages(forgeline.__path__, 'forgeline.'):\n"
        "    if '._rattler.' not in module.name and not module.name.endswith(('__main__', 'driver')):\n"
        "        importlib.import_module(module.name)\n"
        "sys.exit('rattler' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", program]).returncode == 0


def test_a_channel_that_the_server_lacks_is_bad_input_and_no_outage(solve, tmp_path):
    with serving(tmp_path) as mirror, pytest.raises(InputError, match=r"no channel at .*/outptu/") as raised:
        solve("lib", channels=(f"{mirror.url}/outptu",))
    assert "./NAME" in raised.value.fix


def test_a_folder_that_is_not_built_yet_says_to_build_it(solve, tmp_path):
    with pytest.raises(InputError, match="is no folder") as raised:
        solve("lib", channels=(str(tmp_path / "output"),))
    assert "forgeline build" in raised.value.fix

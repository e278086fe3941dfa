"""The order of uploads, against the solver: after each one, a machine has its old build or its final one."""

import random

import pytest

from forgeline.conda.solver import Solver
from forgeline.cuda import MACHINES
from forgeline.model.records import PackageRecord
from forgeline.picks.query import SolveQuery
from forgeline.publish.order import index_order, upload_order

pytestmark = pytest.mark.real

DRIVERS = {"cpu": None, "cuda100": "10", "cuda128": "12", "cuda130": "13"}


def record(name, build, *depends, version="1", number=0, subdir="linux-64"):
    return PackageRecord(
        name=name, version=version, build=build, build_number=number, depends=depends, subdir=subdir
    )


def generated(seed, version):
    """Three packages in a chain, each pinning the one before exactly or by version."""
    dice, records, below = random.Random(seed), [], None
    flavors = ["cpu", *dice.sample(list(DRIVERS)[1:], 2)]
    for name in dice.sample(["a", "m", "z"], 3):
        is_exact = dice.random() < 0.5
        for number, flavor in enumerate(flavors):
            depends = [f"__cuda >={DRIVERS[flavor]}"] * (flavor != "cpu")
            depends += [f"{below} {version} {flavor if is_exact else '*'}"] * bool(below)
            records.append(record(name, flavor, *depends, version=version, number=number))
        below = name
    return dice.sample(records, len(records))


@pytest.mark.parametrize("seed", range(6))
def test_no_machine_gets_a_build_in_between(seed):
    old = generated(seed, "1")
    with Solver() as solver:
        order = upload_order(generated(seed, "2"), solver)
        for name in "amz":
            states = []
            for count in range(len(order) + 1):
                query = SolveQuery(
                    solver=solver,
                    specs=(name,),
                    channels=(),
                    platform="linux-64",
                    cuda_arch=False,
                    records=(*old, *order[:count]),
                )
                states.append([answer.records for answer in query.solve(MACHINES)])
            assert states[0] != states[-1]
            assert all(
                got in (first, last)
                for state in states
                for got, first, last in zip(state, states[0], states[-1], strict=True)
            )


def test_dependencies_and_gpu_builds_go_first_whatever_their_rank():
    records = [
        record("app", "0", "lib"),
        record("lib", "cpu", number=900),
        record("lib", "cuda128", "util"),
        record("util", "0", "app"),  # a cycle
    ]
    with Solver() as solver:
        order = [f"{one.name} {one.build}" for one in upload_order(records[:3], solver)]
        assert sorted(upload_order(records, solver), key=records.index) == records
    assert order == ["lib cuda128", "lib cpu", "app 0"]


def test_noarch_is_indexed_first_only_if_the_platforms_need_it():
    data, library = record("data", "0", subdir="noarch"), record("lib", "0")
    assert index_order([data, record("lib", "0", "data")]) == ["noarch", "linux-64"]
    assert index_order([record("binding", "0", "lib", subdir="noarch"), library]) == ["linux-64", "noarch"]
    assert index_order([library]) == ["noarch", "linux-64"]

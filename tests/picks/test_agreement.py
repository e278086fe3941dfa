"""`find_picks` against micromamba and conda themselves, on every built-in machine."""

import json
import os
import re
from pathlib import Path

import pytest

from forgeline.cuda import MACHINES
from forgeline.picks import find_picks, select_machines
from forgeline.util import process
from support.published import build, publish, well_ranked

pytestmark = pytest.mark.real

SOLVERS = ["micromamba", pytest.param("conda", marks=pytest.mark.full)]


def dry_run(program, specs, channels, machine, folder):
    """The builds that the program would install, as NAME-VERSION-BUILD. None if it finds no solution."""
    overrides = {"CONDA_OVERRIDE_CUDA": str(machine.cuda or ""), "CONDA_OVERRIDE_GLIBC": str(machine.glibc)}
    overrides["CONDA_OVERRIDE_ARCHSPEC"] = f"x86_64_v{machine.cpu_level}".removesuffix("_v1")
    argv = [program, "create", "--dry-run", "--json", "-p", folder / "env", "--override-channels"]
    done = process.run([*argv, *(f"--channel={c}" for c in channels), *specs], env=os.environ | overrides)
    if done.status and re.search("solver_problems|UnsatisfiableError", done.stdout):
        return {}
    assert done.status == 0, done.stdout + done.stderr
    linked = json.loads(done.stdout)["actions"]["LINK"]
    return {package["name"]: "{name}-{version}-{build_string}".format(**package) for package in linked}


def assert_agreement(program, specs, channels, folder):
    """They agree on the first channel's packages. Among conda-forge's own, solvers do differ."""
    own = {path.name.rsplit("-", 2)[0] for path in Path(channels[0]).glob("*/*.conda")}
    ours, theirs = {}, {}
    for pick in find_picks(specs, channels=channels).machines:
        ours[pick.machine.name] = {str(record) for record in pick.records if record.name in own}
        linked = dry_run(program, specs, channels, pick.machine, folder)
        theirs[pick.machine.name] = {build for name, build in linked.items() if name in own}
    assert len(ours) == len(MACHINES)
    assert any(ours.values())
    assert ours == theirs


@pytest.mark.parametrize("specs", ["core-python", "core cpuonly"])
@pytest.mark.parametrize("solver", SOLVERS)
def test_on_a_well_ranked_channel(solver, specs, conda_prefix, tmp_path):
    channel = publish(tmp_path / "channel", *well_ranked())
    assert_agreement(conda_prefix(solver) / "bin" / solver, specs.split(), [str(channel)], tmp_path)


@pytest.mark.parametrize("spec", ["core", pytest.param("binding", marks=pytest.mark.full)])
@pytest.mark.parametrize("solver", SOLVERS)
def test_on_a_channel_ranked_by_the_number_of_track_features(solver, spec, conda_prefix, tmp_path):
    channel = publish(
        tmp_path / "channel",
        build("binding", "0", 0, "core"),
        build("core", "cuda130", 0, "__cuda >=13"),
        build("core", "cuda128", 1, "__cuda >=12", track_features="core-p-0"),
        build("core", "cpu", 2, "__glibc >=2.28", track_features="core-p-0 core-p-1"),
    )
    assert_agreement(conda_prefix(solver) / "bin" / solver, [spec], [str(channel)], tmp_path)


@pytest.mark.full
@pytest.mark.parametrize("solver", SOLVERS)
def test_on_conda_forges_processor_levels(solver, conda_prefix, tmp_path):
    name, program = "_x86_64-microarch-level", conda_prefix(solver) / "bin" / solver
    for pick in find_picks([name], machines=select_machines(f"cpu-level={n}" for n in "1234")).machines:
        [record] = pick.records
        assert record.version == str(pick.machine.cpu_level)
        assert dry_run(program, [name], ["conda-forge"], pick.machine, tmp_path) == {name: str(record)}


@pytest.mark.full
@pytest.mark.parametrize("specs", ["forgecore", "forgecore cpuonly"])
@pytest.mark.parametrize("solver", SOLVERS)
def test_on_our_own_channel(solver, specs, conda_prefix, own_channel, tmp_path):
    channels = [str(own_channel), "conda-forge"]
    assert_agreement(conda_prefix(solver) / "bin" / solver, specs.split(), channels, tmp_path)

"""`picks` against micromamba and conda themselves, on every built-in machine."""

import json
import os
from pathlib import Path

import pytest

from forgeline.cuda import MACHINES
from forgeline.engines import process
from forgeline.picks import picks
from support.published import publish, well_ranked

pytestmark = pytest.mark.real

SOLVERS = ["micromamba", pytest.param("conda", marks=pytest.mark.full)]


def dry_run(program, specs, channels, machine, folder):
    """The builds that the program would install, as NAME-VERSION-BUILD."""
    overrides = {"CONDA_OVERRIDE_CUDA": str(machine.cuda or ""), "CONDA_OVERRIDE_GLIBC": str(machine.glibc)}
    argv = [program, "create", "--dry-run", "--json", "-p", folder / "env", "--override-channels"]
    done = process.run([*argv, *(f"--channel={c}" for c in channels), *specs], env=os.environ | overrides)
    assert done.status == 0, done.stdout + done.stderr
    linked = json.loads(done.stdout)["actions"]["LINK"]
    return {package["name"]: "{name}-{version}-{build_string}".format(**package) for package in linked}


def assert_agreement(program, specs, channels, folder):
    """They agree on the first channel's packages. Among conda-forge's own, solvers do differ."""
    own = {path.name.rsplit("-", 2)[0] for path in Path(channels[0]).glob("*/*.conda")}
    ours, theirs = {}, {}
    for pick in picks(specs, channels=channels).machines:
        ours[pick.machine.name] = {str(record) for record in pick.records if record.name in own}
        if pick.records:
            linked = dry_run(program, specs, channels, pick.machine, folder)
            theirs[pick.machine.name] = {build for name, build in linked.items() if name in own}
    assert len(ours) == len(MACHINES)
    assert ours == theirs


@pytest.mark.parametrize("specs", ["core", "core cpuonly", "core-python"])
@pytest.mark.parametrize("solver", SOLVERS)
def test_on_a_well_ranked_channel(solver, specs, conda_prefix, tmp_path):
    channel = publish(tmp_path / "channel", *well_ranked())
    assert_agreement(conda_prefix(solver) / "bin" / solver, specs.split(), [str(channel)], tmp_path)


@pytest.mark.full
@pytest.mark.parametrize("specs", ["forgecore", "forgecore cpuonly", "forgecore-python"])
@pytest.mark.parametrize("solver", SOLVERS)
def test_on_our_own_channel(solver, specs, conda_prefix, tmp_path):
    if not (channel := os.environ.get("FORGELINE_TEST_CHANNEL")):
        pytest.skip("set FORGELINE_TEST_CHANNEL to the output folder of `forgeline build`")
    channels = [str(Path(channel).resolve()), "conda-forge"]
    assert_agreement(conda_prefix(solver) / "bin" / solver, specs.split(), channels, tmp_path)

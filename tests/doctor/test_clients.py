"""The client, specs and channels of an environment, and commands for that client."""

import json

import pytest

from forgeline.conda.condarc import Condarc
from forgeline.doctor.channels import channels_of
from forgeline.doctor.commands import command_for
from forgeline.doctor.environment import read_environment
from forgeline.doctor.history import read_history
from forgeline.picks import select_machines
from forgeline.picks.host import Host

HOST = Host.of(*select_machines(["v100-cuda12.4"]), "linux-64")


@pytest.mark.parametrize(
    ("program", "client"),
    [
        ("/opt/miniforge/bin/conda", "conda"),
        ("/opt/miniforge/bin/conda-env", "conda"),
        ("/opt/conda/lib/python3.12/site-packages/mamba/__main__.py", "mamba"),
        ("micromamba", "micromamba"),
        ("/opt/mamba/installer.py", "conda"),
    ],
)
def test_the_history_gives_the_client_and_the_latest_specs(write, program, client):
    history = f"""\
# cmd: {program} create -c one --channel=two a b c
# update specs: ['a', 'b=1', "c[version='>=1,<2']"]
# remove specs: ["a"]
# update specs: ["two::b=2"]
# update specs: [cut off
"""
    found = read_history(write({"conda-meta/history": history}))
    assert (found.client, found.channels) == (client, ("one", "two"))
    assert found.specs == {"b": "two::b=2", "c": "c[version='>=1,<2']"}


def test_pixi_gets_its_own_command(write, tmp_path):
    manifest = """
        workspace = {channels = ["one"]}
        dependencies = {a = ">=1, <2"}
        feature.gpu.dependencies = {b = {version = "*", build = "cpu*"}}
        environments = {train = ["gpu"]}"""
    marker = {"manifest_path": str(tmp_path / "pixi.toml"), "environment_name": "train"}
    environment = read_environment(write({"pixi.toml": manifest, "conda-meta/pixi": json.dumps(marker)}))
    assert environment.history.specs == {"a": "a >=1,<2", "b": "b * cpu*"}
    command = command_for(environment, HOST, install=["b=1=cuda_0"], remove=[], channels=["one"])
    options = f"--manifest-path {tmp_path}/pixi.toml --feature gpu"
    assert command.startswith(f"pixi workspace system-requirements add {options} cuda 12.4 && ")
    assert command.endswith(f"pixi add {options} b=1=cuda_0")


def test_channels_are_named_where_possible_and_commands_hold_no_credentials(write):
    hosts = ["https://main.invalid/base"] * 2 + ["https://me:secret@own.invalid/t/secret/team"]
    records = {
        f"conda-meta/p{n}-1-0.json": json.dumps({"name": f"p{n}", "url": f"{host}/noarch/p.conda"})
        for n, host in enumerate(hosts)
    }
    environment = read_environment(write(records))
    channels = channels_of(environment, Condarc(), "https://main.invalid")
    assert channels == (hosts[2], "base")
    command = command_for(environment, HOST, install=["p0"], remove=[], channels=channels)
    assert command.endswith(" -c https://own.invalid/team -c base p0")

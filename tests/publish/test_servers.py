"""Publishing to a folder, to a real MinIO and to a real quetz, and installing from each with real clients."""

import json
import os
import random
import subprocess
import sys
import time
from contextlib import ExitStack

import pytest
import requests

from forgeline.picks import find_picks
from support.published import build
from support.releases import variants

pytestmark = pytest.mark.real


def whole(version):
    """A library, a binding that pins it, and data that only the GPU builds need."""
    data = build("kernels", "0", version=version, subdir="noarch", noarch="generic")
    core = [*variants(version, "cpu"), *variants(version, "cuda100", "cuda128", needs=[f"kernels {version}"])]
    return [data, *core, *variants(version, "cpu", "cuda128", name="binding", needs=[f"core {version}"])]


def listed(destination):
    answers = [
        requests.get(f"{destination.url}/{subdir}/repodata.json", timeout=30)
        for subdir in ("linux-64", "noarch")
    ]
    return {name for answer in answers if answer.ok for name in answer.json()["packages.conda"]}


def names_in(*channels):
    return {path.name for channel in channels for path in channel.glob("*/*.conda")}


@pytest.fixture
def start(upstream):
    def call(destination, channel):
        command = [
            sys.executable,
            "-m",
            "forgeline",
            "publish",
            channel,
            "--to",
            destination.to,
            "-c",
            upstream,
        ]
        options = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
        return subprocess.Popen(
            [*command, "--override-channels"], env=os.environ | destination.variables, **options
        )

    return call


@pytest.fixture(scope="session")
def clients(conda_prefix, conda_build):
    programs = {name: conda_prefix(name) / "bin" / name for name in ("micromamba", "pixi")}
    return programs | {"conda": conda_build.with_name("conda")}


def install(client, clients, lines, cuda, folder):
    """Follow the printed lines on a machine with this driver, and say which build came."""
    folder.mkdir()
    variables = {
        "CONDA_OVERRIDE_CUDA": cuda,
        "MAMBA_ROOT_PREFIX": f"{folder}/root",
        "PIXI_CACHE_DIR": f"{folder}/cache",
    }
    variables |= {"CONDA_PKGS_DIRS": f"{folder}/pkgs", "CONDA_REGISTER_ENVS": "false"}
    if client == "pixi":
        lines = [line for line in lines[1:] if cuda or "system-requirements" not in line]
        script = ["pixi init --channel ./none", "sed -i 's/^channels = .*/channels = []/' pixi.toml", *lines]
        prefix = folder / ".pixi/envs/default"
    else:
        script = [
            lines[0].replace("conda install", f"{client} create --yes --override-channels --prefix ./env")
        ]
        prefix = folder / "env"
    variables["PATH"] = os.pathsep.join([str(clients[client].parent), os.defpath])
    done = subprocess.run(
        ["bash", "-ec", "\n".join(script)],
        cwd=folder,
        env=os.environ | variables,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return (prefix / "share/core.txt").read_text()


def test_clients_install_the_right_variant_of_the_second_release(
    server, clients, release, publish_to, tmp_path
):
    destination = server.new()
    for version in ("1.0", "2.0"):
        outcome = publish_to(destination, release(*whole(version)), "--channel-url", destination.url)
        assert (outcome.status, outcome.json["published"]) == (0, True), outcome.out
    for client in clients:
        for cuda, flavor in (("", "cpu"), ("12.4", "cuda128")):
            got = install(client, clients, outcome.json["install"], cuda, tmp_path / f"{client}-{flavor}")
            assert got == f"2.0 {flavor}", client


def test_the_same_bytes_are_skipped_and_other_bytes_are_never_uploaded(server, release, publish_to):
    destination, first = server.new(), release(*variants("1.0", "cpu"))
    assert publish_to(destination, first).json["packages"][0]["status"] == "uploaded"
    again = publish_to(destination, first)
    assert (again.status, again.json["packages"][0]["status"]) == (0, "skipped")
    refused = publish_to(destination, release(build("core", "cpu"), *variants("1.0", "cuda128")))
    assert (refused.status, refused.rules[0], listed(destination)) == (1, "package-clash", names_in(first))
    served = requests.get(f"{destination.url}/linux-64/core-1.0-cpu.conda", timeout=30).content
    assert served == (first / "linux-64/core-1.0-cpu.conda").read_bytes()


def test_records_go_beside_the_packages_where_the_target_can_keep_them(server, release, publish_to):
    destination, built = server.new(), release(*variants("1.0", "cpu"))
    outcome = publish_to(destination, built, "--records")
    if destination.to.startswith("quetz"):
        assert (outcome.status, "--records" in outcome.json["findings"][0]["fix"]) == (2, True)
    else:
        name = "linux-64/core-1.0-cpu.conda.build.json"
        assert requests.get(f"{destination.url}/{name}", timeout=30).content == (built / name).read_bytes()


@pytest.mark.parametrize("server", ["folder", "minio"], indirect=True)
def test_our_index_has_zst_and_shards(server, release, publish_to):
    assert publish_to(destination := server.new(), release(*variants("1.0", "cpu"))).status == 0
    for subdir in ("linux-64", "noarch"):
        for name in ("repodata.json", "repodata.json.zst", "repodata_shards.msgpack.zst"):
            assert requests.get(f"{destination.url}/{subdir}/{name}", timeout=30).ok, name


@pytest.mark.parametrize("server", ["minio", "quetz"], indirect=True)
def test_a_private_target_is_read_with_the_uploaders_key(server, release, publish_to, tmp_path):
    destination = server.new(private=True)
    assert publish_to(destination, release(*variants("1.0", "cpu", "cuda128"))).status == 0
    assert listed(destination) == set()
    outcome = publish_to(destination, release(*variants("2.0", "cpu")))
    assert (outcome.status, outcome.rules[0]) == (1, "release-regression")
    secret = destination.variables.get("QUETZ_API_KEY") or destination.variables["S3_SECRET_ACCESS_KEY"]
    assert secret not in outcome.out + outcome.err
    assert not [
        path for path in tmp_path.rglob("*") if path.is_file() and secret.encode() in path.read_bytes()
    ]


@pytest.mark.parametrize("server", ["minio", "quetz"], indirect=True)
def test_a_wrong_key_is_reported_with_the_variable_to_set(server, release, publish_to):
    destination = server.new()
    name = next(name for name in destination.variables if name.endswith("_KEY"))
    destination.variables[name] = "Wrong7Key9Of2This4Test"
    outcome = publish_to(destination, release(*variants("1.0", "cpu")))
    assert (outcome.status, listed(destination), "Wrong7Key" in outcome.out) == (4, set(), False)
    assert name in outcome.json["findings"][0]["fix"]


@pytest.mark.parametrize("server", ["minio"], indirect=True)
@pytest.mark.parametrize(
    ("bucket", "keys", "cause"),
    [
        ("absent", {}, "there is no such bucket"),
        ("", {"S3_SECRET_ACCESS_KEY": "Wrong7Key9Of2This4Test"}, "the server refused the credentials"),
        ("", {"S3_ACCESS_KEY_ID": "", "S3_SECRET_ACCESS_KEY": ""}, "no S3 credentials were found"),
    ],
)
def test_the_usual_refusals_take_one_line(server, release, publish_to, bucket, keys, cause):
    destination = server.new()
    destination.to = destination.to.replace("bucket", bucket or "bucket")
    destination.variables |= keys
    [finding] = publish_to(destination, release(*variants("1.0", "cpu"))).json["findings"]
    assert finding["message"].partition(": ")[2] == cause


@pytest.mark.parametrize("server", ["minio"], indirect=True)
@pytest.mark.parametrize("place", ["aws", "rattler"])
def test_a_bucket_is_found_where_other_tools_keep_it(place, server, release, publish_to, write, forgeline):
    destination = server.new(private=True)
    destination.variables = {"S3_REGION": "", "S3_ENDPOINT_URL": ""}  # as from a workflow's unset variables
    if place == "aws":
        destination.variables |= {
            "AWS_ENDPOINT_URL": server.url,
            "AWS_ACCESS_KEY_ID": server.KEY_ID,
            "AWS_SECRET_ACCESS_KEY": server.SECRET,
        }
    else:
        bucket, keys = (
            destination.to.split("/")[2],
            {"access_key_id": server.KEY_ID, "secret_access_key": server.SECRET},
        )
        options = f'endpoint-url = "{server.url}"\nregion = "us-east-1"\nforce-path-style = true\n'
        write(
            {
                "home/.pixi/config.toml": f"[s3-options.{bucket}]\n{options}",
                "home/.rattler/credentials.json": json.dumps({f"s3://{bucket}": {"S3Credentials": keys}}),
            }
        )
    outcome = publish_to(destination, release(*variants("1.0", "cpu")))
    assert outcome.status == 0, outcome.out
    against = forgeline(
        "audit", release(*variants("2.0", "cpu")), "--against", destination.to, "--format=json"
    )
    assert (against.status, against.rules) == (0, [])


@pytest.mark.parametrize("server", ["minio"], indirect=True)
def test_a_file_that_is_there_but_not_listed_is_not_replaced(server, release, publish_to):
    destination = server.new()
    server.put(f"{destination.to.removeprefix('s3:/')}/linux-64/core-1.0-cpu.conda", b"somebody else's")
    assert publish_to(destination, release(*variants("1.0", "cpu")), "--dry-run").rules[0] == "package-clash"


def test_several_at_once_lose_nothing(server, release, start):
    destination = server.new()
    channels = [release(*variants("1.0", "cpu", "cuda128", name=name)) for name in ("one", "two")]
    with ExitStack() as stack:
        for child in [
            stack.enter_context(start(destination, channel)) for channel in (*channels, channels[0])
        ]:
            output = child.communicate()[0]
            assert child.returncode == 0, output
    assert listed(destination) == names_in(*channels)


@pytest.mark.parametrize("seed", [0, *(pytest.param(seed, marks=pytest.mark.full) for seed in range(1, 20))])
def test_killed_midway_no_machine_is_worse_off(
    seed, server, release, publish_to, start, upstream, monkeypatch, tmp_path
):
    """Each machine gets what it got before, or what it will get in the end."""

    def picks(moment):
        monkeypatch.setenv("FORGELINE_CACHE", str(tmp_path / moment))
        found = {
            name: find_picks([name], channels=[destination.url, str(upstream)])
            for name in ("core", "binding")
        }
        return {
            (name, pick.machine.name): {str(r) for r in pick.records}
            for name, each in found.items()
            for pick in each.machines
        }

    destination, second, dice = server.new(), release(*whole("2.0")), random.Random(seed)
    assert publish_to(destination, release(*whole("1.0"))).status == 0
    before = picks("before")
    with start(destination, second) as child:
        steps, since = (
            (line for line in child.stdout if line.startswith(("Uploading", "Indexing"))),
            time.monotonic(),
        )
        for number in range(1 + (seed + 3) % (6 if "quetz" in destination.to else 8)):
            assert next(steps)
            step, since = time.monotonic() - since if number else 0.01, time.monotonic()
        time.sleep(dice.uniform(0, min(step, 0.2)))
        child.kill()
    assert child.returncode == -9
    midway = picks("midway")
    finished = publish_to(destination, second)
    assert (finished.status, finished.json["published"]) == (0, True), finished.out
    after = picks("after")
    assert names_in(second) <= listed(destination)
    assert after["core", "a100-cuda12.8"] >= {"core-2.0-cuda128"}
    assert [key for key, got in midway.items() if got not in (before[key], after[key])] == []

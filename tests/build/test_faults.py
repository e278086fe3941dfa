"""Whatever goes wrong, no partial or failed package reaches the channel, and the next run finishes."""

import os
import random
import shlex
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

from support.mirror import serving
from support.tiny import member

pytestmark = pytest.mark.real


def processes_in(folder):
    found = []
    for link in Path("/proc").glob("[0-9]*/cwd"):
        try:
            if link.readlink().is_relative_to(folder):
                found.append(link.parent.name)
        except OSError:
            continue
    return found


def eventually(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def leftovers(tiny):
    work = tiny.root.parent / "cache/work"
    return [*work.glob("*/"), *tiny.output.rglob("*.partial"), *tiny.output.glob(".forgeline/*/")]


@pytest.mark.parametrize("moments", [3, pytest.param(50, marks=pytest.mark.full)])
def test_kill_9_at_seeded_moments(tiny, tmp_path, moments):
    started = time.monotonic()
    tiny.start().communicate()
    whole_run = time.monotonic() - started
    chance = random.Random(moments)
    for round_ in range(moments):
        tiny.write("src/body.txt", f"round {round_}\n")
        with tiny.start(cwd=tmp_path) as build:
            time.sleep(whole_run * (round_ + chance.random()) / moments)
            build.kill()
        eventually(lambda: not processes_in(tmp_path))
        assert len(tiny.listed()) == 2
        assert tiny.installed("tiny=*=a_*", "share/tiny.txt").startswith("a ")

        assert tiny.build().status == 0
        assert member(tiny.package("tiny-1.0-b_*"), "share/tiny.txt") == f"b round {round_}"
        assert leftovers(tiny) == []


def test_ctrl_c_ends_the_children_and_publishes_nothing(tiny, tmp_path):
    tiny.write("src/hook.sh", f"touch {tmp_path}/running; sleep 600\n")
    with tiny.start() as build:
        eventually((tmp_path / "running").exists)
        assert processes_in(tmp_path)
        build.send_signal(signal.SIGINT)
        output, _ = build.communicate(timeout=60)
    assert build.returncode == 130
    assert "Traceback" not in output
    eventually(lambda: not processes_in(tmp_path))
    assert (tiny.listed(), leftovers(tiny)) == ([], [])


@pytest.mark.parametrize(("name", "text"), [("hook.sh", "false\n"), ("body.txt", "untestable\n")])
def test_a_failing_rebuild_leaves_the_last_good_package(tiny, name, text):
    tiny.build("--only", "a")
    tiny.write(f"src/{name}", text)
    outcome = tiny.build("--only", "a")
    assert (outcome.status, outcome.rules) == (1, ["build-failed" if name == "hook.sh" else "test-failed"])
    assert tiny.installed("tiny", "share/tiny.txt") == "a one"


@pytest.mark.parametrize("rounds", [2, pytest.param(20, marks=pytest.mark.full)])
def test_two_builds_at_once_into_one_channel_and_cache(tiny, rounds):
    for round_ in range(rounds):
        tiny.write("src/body.txt", f"round {round_}\n")
        selections = [["--only", "a"], ["--only", "b"]] if round_ % 2 else [[], []]
        builds = [tiny.start(*selection) for selection in selections]
        outputs = [build.communicate()[0] for build in builds]
        assert [build.returncode for build in builds] == [0, 0], outputs
        assert len(tiny.listed()) == 2
        for flavour in "ab":
            assert (
                member(tiny.package(f"tiny-1.0-{flavour}_*"), "share/tiny.txt") == f"{flavour} round {round_}"
            )


def test_a_mirror_that_drops_connections_and_returns_500_is_retried(tiny):
    with serving(tiny.upstream.parent) as mirror:
        mirror.faults += ["500", "drop", "500"]
        outcome = tiny.build("--only", "a", channel=f"{mirror.url}/upstream")
    assert (outcome.status, mirror.faults) == (0, [])


def test_a_damaged_entry_of_the_package_cache_is_repaired(tiny, tmp_path):
    tiny.write("src/hook.sh", "cp $PREFIX/share/lib.txt $PREFIX/share/seen.txt\n")
    with serving(tiny.upstream.parent) as mirror:
        tiny.build("--only", "a", channel=f"{mirror.url}/upstream")
        [cached] = (tmp_path / "cache").glob("rattler/pkgs/lib-1.0-0/share/lib.txt")
        cached.write_text("")
        tiny.build("--only", "b", channel=f"{mirror.url}/upstream")
    assert member(tiny.package("tiny-1.0-b_*"), "share/seen.txt") == "lib 1.0"


def build_on_mount(tiny, script):
    """Run a script in a mount namespace of its own. In it, `build` builds variant a."""
    if subprocess.run(["sh", "-c", "unshare -rm mount -t tmpfs none /tmp"], capture_output=True).returncode:
        pytest.skip("this machine gives users no mount namespaces")
    command = shlex.join([sys.executable, "-m", "forgeline", *map(str, tiny.argv("--only", "a"))])
    whole = f'build() {{ {command}; echo "status $?"; }}; out={shlex.quote(str(tiny.output))}; {script}'
    return subprocess.run(["unshare", "-rm", "sh", "-c", whole], capture_output=True, text=True)


def test_a_read_only_channel_is_refused_before_anything_is_built(tiny):
    tiny.output.mkdir()
    done = build_on_mount(tiny, 'mount -t tmpfs -o ro none "$out"; build')
    assert done.stdout == "status 4\n"
    assert "Read-only file system" in done.stderr
    assert "building" not in done.stderr


def test_a_full_disk_gives_a_clear_error_and_keeps_the_last_good_package(tiny, tmp_path):
    tiny.output.mkdir()
    (tmp_path / "noise").write_bytes(os.urandom(2_000_000))
    script = f"""
        mount -t tmpfs -o size=1m none "$out"; build
        echo 'cp {tmp_path}/noise $PREFIX/' > {tiny.root}/src/hook.sh; build
        cp -a "$out" {tmp_path}/after
    """
    done = build_on_mount(tiny, script)
    assert [line for line in done.stdout.splitlines() if line.startswith("status")] == [
        "status 0",
        "status 4",
    ]
    assert "No space left on device" in done.stdout
    tiny.output = tmp_path / "after"
    assert tiny.installed("tiny", "share/tiny.txt") == "a one"
    assert not list(tiny.output.glob(".forgeline/*/"))


def test_a_source_server_that_is_down_is_not_blamed_on_the_recipe(tiny):
    tiny.write("source.tar.bz2", "")
    with serving(tiny.root) as mirror:
        mirror.faults += ["500"] * 20
        source = f"url: '{mirror.url}/source.tar.bz2', sha256: {'a' * 64}"
        tiny.edit("recipe/recipe.yaml", "path: ../src", source)
        outcome = tiny.build("--only", "a")
    assert outcome.rules == ["unavailable"]
    assert outcome.json["findings"][0]["fix"].endswith("--only a")

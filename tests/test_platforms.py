import subprocess
import sys
from types import SimpleNamespace

import pytest

from forgeline import platforms
from forgeline.cuda import find_gpus
from forgeline.cuda.machines import OTHER_MACHINES, usual_machines
from forgeline.picks.machines import select_machines


@pytest.mark.parametrize(
    ("platform", "virtual", "selectors"),
    [
        (
            "linux-64",
            "__unix=0 __linux=4.18 __glibc=2.28 __archspec=1=x86_64",
            "linux linux64 unix x86 x86_64",
        ),
        (
            "linux-aarch64",
            "__unix=0 __linux=4.18 __glibc=2.28 __archspec=1=aarch64",
            "aarch64 linux linuxaarch64 unix",
        ),
        ("linux-32", "__unix=0 __linux=4.18 __glibc=2.28 __archspec=1=32", "linux linux32 unix x86"),
        ("osx-arm64", "__unix=0 __osx=14.0 __archspec=1=arm64", "arm64 osx osxarm64 unix"),
        ("win-64", "__win=10 __archspec=1=x86_64", "win win64 x86 x86_64"),
    ],
)
def test_virtual_packages_and_selectors(platform, virtual, selectors):
    """Locks store the virtual packages, so a change here makes users' locks stale."""
    assert platforms.virtual_packages(platform) == tuple(virtual.split())
    assert {name for name, holds in platforms.selector_flags(platform).items() if holds} == set(
        selectors.split()
    )


def test_only_platforms_and_noarch_are_subdirs():
    assert all(map(platforms.is_subdir, ("noarch", *platforms.PLATFORMS)))
    assert not any(map(platforms.is_subdir, ("logs", "src_cache", "my-folder", "linux")))


@pytest.mark.parametrize(("host", "command"), [("darwin", "build"), ("win32", "audit")])
def test_another_host_is_told_in_one_line(forgeline, monkeypatch, host, command):
    monkeypatch.setattr("forgeline.cli.sys", SimpleNamespace(platform=host))
    outcome = forgeline(command, "--only", "x")
    [line] = (outcome.out + outcome.err).strip().splitlines()
    assert f"`forgeline {command}` needs Linux" in line
    assert outcome.status != 0


def test_the_command_line_starts_without_posix_modules():
    program = (
        "import sys; sys.modules.update(dict.fromkeys(['fcntl', 'termios', 'resource'])); "
        "from forgeline import cli; "
        "sys.exit(cli.run(['explain', 'gpu-gap'])"
        " or cli.run(['nvcc', '--cuda', '12.8', '--', '-arch=sm_90']))"
    )
    assert subprocess.run([sys.executable, "-c", program]).returncode == 0


def test_each_platform_has_its_own_machines_and_gpus():
    for platform, machines in OTHER_MACHINES.items():
        assert all(machine.gpu.is_usual_on(platform) for machine in machines if machine.gpu)
    assert [gpu.name for gpu in find_gpus(["T4,H100,Jetson Orin"]) if gpu.is_usual_on("linux-aarch64")] == [
        "Jetson Orin",
        "H100",
    ]
    assert select_machines(["orin-cuda12.6"])[0] in usual_machines("linux-aarch64")

import os
import shutil
import signal
import subprocess
import time
from pathlib import Path

import pytest

from forgeline.build.job_slots import JobSlots, slot_count
from forgeline.builders import ccache_launcher
from forgeline.builders.runner import compiler_wrappers


@pytest.fixture
def compiler(tmp_path):
    """bash in a wrapper. It starts a script, and with `-c` it counts as a compilation."""
    (program := tmp_path / "build_env/bin/a-conda-linux-gnu-gcc").parent.mkdir(parents=True)
    shutil.copy("/bin/bash", program)
    compiler_wrappers.install(tmp_path / "work", tmp_path)

    def start(script, folder, source=None):
        variables = os.environ | {compiler_wrappers.SLOTS_VARIABLE: str(folder)}
        return subprocess.Popen(
            [program, "-c", script, source or f"{folder.name}.c"], env=variables, cwd=tmp_path
        )

    return start


def test_two_variants_share_the_slots(compiler, tmp_path):
    slots, folders = JobSlots(2), [tmp_path / "a", tmp_path / "b"]
    script = (
        "echo 1 >> log; until [ $(grep -c '^1' log) -ge 2 ]; do sleep .01; done; sleep .05; echo -1 >> log"
    )
    with slots.serving(folders[0]), slots.serving(folders[1]):
        started = [compiler(script, folder) for folder in folders * 5]
        assert [process.wait(30) for process in started] == [0] * 10
    steps = list(map(int, (tmp_path / "log").read_text().split()))
    assert max(sum(steps[:end]) for end in range(len(steps))) == 2


def test_two_variants_do_not_compile_one_file_at_once(compiler, tmp_path):
    slots, folders = JobSlots(2), [tmp_path / "a", tmp_path / "b"]
    with slots.serving(folders[0]), slots.serving(folders[1]):
        script = "mkdir busy && sleep .2 && rmdir busy"
        started = [compiler(script, folder, f"{folder}/same.c") for folder in folders]
        assert [process.wait(30) for process in started] == [0, 0]


def test_a_killed_compiler_gives_its_slot_back_and_a_nested_one_needs_none(compiler, tmp_path):
    with JobSlots(1).serving(folder := tmp_path / "slots"):
        killed = compiler("touch started; exec sleep 60", folder)
        while not (tmp_path / "started").exists():
            time.sleep(0.01)
        nested = compiler("build_env/bin/a-conda-linux-gnu-gcc -c 'exit 7'", folder)
        killed.kill()
        assert (killed.wait(), nested.wait(30)) == (-signal.SIGKILL, 7)
    assert compiler("exit 3", folder).wait(30) == 3


def test_memory_limits_the_slots(monkeypatch):
    monkeypatch.setenv("CPU_COUNT", "64")
    monkeypatch.setattr("forgeline.build.job_slots._memory", lambda: 9 * 2**30)
    assert slot_count() == 4


def test_two_compilers_may_work_on_one_file_at_once(tmp_path):
    """As two CUDA toolkits do. The launcher's ccache is `env` here."""
    slots, started = JobSlots(2), []
    with slots.serving(tmp_path / "a"), slots.serving(tmp_path / "b"):
        for name in "ab":
            (program := tmp_path / f"{name}-variant/build_env/bin/nvcc").parent.mkdir(parents=True)
            program.write_bytes(Path("/bin/bash").read_bytes() + name.encode())
            program.chmod(0o755)
            compiler_wrappers.install(folder := program.parents[1], folder)
            script = f"touch {name}.on; until [ -e a.on -a -e b.on ]; do sleep .01; done"
            command = [ccache_launcher.write(folder, Path("/usr/bin/env")), program, "-c", script, "k.cu"]
            variables = os.environ | {compiler_wrappers.SLOTS_VARIABLE: str(tmp_path / name)}
            started.append(subprocess.Popen(command, env=variables, cwd=tmp_path))
        assert [process.wait(30) for process in started] == [0, 0]

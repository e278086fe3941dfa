import os
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import pytest

from forgeline.builders import tools
from forgeline.conda import indexer, installer, package_cache
from forgeline.conda.solver import Solver
from forgeline.errors import InputError, UnavailableError
from forgeline.model import locks
from forgeline.model.solutions import SolveRequest
from support.channels import add_package
from support.mirror import serving

pytestmark = pytest.mark.usefixtures("home")


@pytest.fixture(scope="module")
def solved(demo):
    """Records as a lock has them: with a channel's name and no address."""
    requests = [SolveRequest(specs=specs, channels=(str(demo),)) for specs in [("app", "old"), ("lib <2",)]]
    with Solver() as solver:
        return [tuple(replace(r, url="") for r in answer.records) for answer in solver.solve(requests)]


@pytest.fixture
def mirror(demo, monkeypatch, home):
    with serving(demo.parent) as server:
        monkeypatch.setenv("CONDA_CHANNEL_ALIAS", server.url)
        yield server


def contents(prefix):
    return {path.name: path.read_text() for path in prefix.glob("share/*")}


WHOLE = {"lib.txt": "lib 2.0", "old.txt": "old 1.0"}


def test_install_then_update_then_offline(solved, mirror, tmp_path):
    with pytest.raises(UnavailableError, match="the cache lacks 3"):
        installer.install(solved[0], tmp_path / "a", offline=True)
    mirror.faults = ["500", "drop"]
    assert installer.install(solved[0], tmp_path / "a")
    assert contents(tmp_path / "a") == WHOLE
    assert not installer.install(solved[0], tmp_path / "a")
    (tmp_path / "a/mine").write_text("kept")
    assert installer.install(solved[1], tmp_path / "a")
    assert contents(tmp_path / "a") == {"lib.txt": "lib 1.0"}
    assert (tmp_path / "a/mine").exists()
    mirror.requests.clear()
    installer.install(solved[0], tmp_path / "b", offline=True)
    assert (contents(tmp_path / "b"), mirror.requests) == (WHOLE, [])


@pytest.mark.parametrize("cached", [False, True])
def test_a_wrong_hash_installs_nothing(solved, mirror, tmp_path, cached):
    if cached:
        installer.install(solved[1], tmp_path / "other")
    with pytest.raises(UnavailableError, match=r"(?i)hash|sha"):
        installer.install([replace(solved[1][0], sha256="1" * 64)], tmp_path / "env")
    assert contents(tmp_path / "env") == {}


def test_a_wrong_hash_in_a_local_channel_installs_nothing(solved, demo, tmp_path):
    with pytest.raises(UnavailableError, match=r"(?i)hash|sha"):
        installer.install([replace(solved[1][0], sha256="1" * 64)], tmp_path / "env", channels=[str(demo)])
    assert contents(tmp_path / "env") == {}


def test_a_local_package_that_was_rebuilt_or_damaged(tmp_path):
    for text in ("first", "second"):
        add_package(tmp_path / "out", "mine", files={"share/mine": text})
        indexer.index(tmp_path / "out")
        with Solver() as solver:
            records = solver.search(["mine"], [str(tmp_path / "out")], "linux-64")
        installer.install(records, tmp_path / "env")
        assert contents(tmp_path / "env") == {"mine": text}
    (tmp_path / "env/share/mine").write_text("broken")
    installer.install(records, tmp_path / "env")
    assert contents(tmp_path / "env") == {"mine": "second"}


def test_damage_to_the_prefix_and_the_cache_is_repaired(solved, mirror, tmp_path):
    installer.install(solved[0], tmp_path / "env")
    (tmp_path / "env/share/lib.txt").write_text("lib 6.6")  # the same size, and through the hard link
    (tmp_path / "env/share/old.txt").unlink()
    next((tmp_path / "env/conda-meta").glob("app-*.json")).write_text("{")
    assert installer.install(solved[0], tmp_path / "env")
    assert contents(tmp_path / "env") == WHOLE
    (package_cache.folder() / "old-1.0-0/share/old.txt").write_text("")
    installer.install(solved[0], tmp_path / "next")
    assert contents(tmp_path / "next") == WHOLE


def test_what_was_prefetched_installs_offline(solved, mirror, tmp_path):
    installer.prefetch(solved[0])
    (package_cache.folder() / "old-1.0-0/share/old.txt").unlink()
    installer.prefetch(solved[0])
    installer.install(solved[0], tmp_path / "env", offline=True)
    assert contents(tmp_path / "env") == WHOLE


def test_somebody_elses_folder_is_left_alone(solved, write):
    folder = write({"env/thesis.tex": "years of work"})
    with pytest.raises(InputError, match="not an environment that forgeline made"):
        installer.install(solved[0], folder / "env")
    assert os.listdir(folder / "env") == ["thesis.tex"]  # noqa: PTH208


def test_of_two_at_once_only_one_installs(solved, mirror, tmp_path):
    with ThreadPoolExecutor() as pool:
        changed = pool.map(lambda _: installer.install(solved[0], tmp_path / "env"), range(2))
    assert sorted(changed) == [False, True]
    assert contents(tmp_path / "env") == WHOLE


def lock_of(records, platform="linux-64"):
    return locks.Lock(platform=platform, channels=("demo",), specs=(), virtual_packages=(), packages=records)


def is_running(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0] != "Z"
    except OSError:
        return False


def test_kill_ends_the_worker_and_the_next_run_finishes(solved, mirror, tmp_path):
    locks.write(tmp_path / "a.lock", lock_of(solved[0]))
    program = (
        "from pathlib import Path; from forgeline.model import locks; from forgeline.conda import installer\n"
        "installer.install(locks.read(Path('a.lock')).packages, Path('env'))"
    )
    mirror.faults = [None, None, "hang"]
    with subprocess.Popen([sys.executable, "-c", program], cwd=tmp_path) as child:
        assert mirror.hanging.wait(120)
        processes = Path("/proc").glob("[0-9]*")
        [worker] = [path.name for path in processes if parent_of(path) == child.pid]
        child.kill()
    deadline = time.monotonic() + 60
    while is_running(worker):
        assert time.monotonic() < deadline
        time.sleep(0.01)
    assert installer.install(solved[0], tmp_path / "env")
    assert contents(tmp_path / "env") == WHOLE


def parent_of(process):
    try:
        return int((process / "stat").read_text().rpartition(") ")[2].split()[1])
    except OSError:
        return None


def test_a_tool_is_installed_on_first_use_and_repaired(solved, mirror, tmp_path, monkeypatch):
    monkeypatch.setattr(tools, "LOCKS", tmp_path)
    locks.write(tmp_path / "app.lock", lock_of(solved[0]))
    tools.executable("app").write_text("")
    assert subprocess.check_output(["app", "runs"], env=tools.environment("app")) == b"app runs\n"


def test_a_tool_that_is_locked_for_another_platform_is_solved_here(solved, mirror, tmp_path, monkeypatch):
    monkeypatch.setattr(tools, "LOCKS", tmp_path)
    locks.write(tmp_path / "app.lock", replace(lock_of([], "zos-z"), specs=("app",), channels=("demo",)))
    assert subprocess.check_output([tools.executable("app"), "runs"]) == b"app runs\n"


def test_a_tool_that_cannot_be_had_may_be_named(mirror, tmp_path, monkeypatch):
    monkeypatch.setattr(tools, "LOCKS", tmp_path)
    locks.write(
        tmp_path / "my-app.lock", replace(lock_of([], "zos-z"), specs=("absent",), channels=("demo",))
    )
    with pytest.raises(UnavailableError, match="cannot be installed on linux-64") as raised:
        tools.executable("my-app")
    assert "FORGELINE_MY_APP" in raised.value.fix
    monkeypatch.setenv("FORGELINE_MY_APP", sys.executable)
    assert tools.executable("my-app") == Path(sys.executable)
    monkeypatch.setenv("FORGELINE_MY_APP", str(tmp_path / "absent"))
    with pytest.raises(UnavailableError, match="is not a program"):
        tools.executable("my-app")

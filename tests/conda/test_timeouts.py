import logging
import re
import socket
from dataclasses import replace

import pytest

from forgeline.builders import tools
from forgeline.conda import downloads, installer, timeouts
from forgeline.conda.solver import Solver
from forgeline.errors import UnavailableError
from forgeline.model.solutions import SolveRequest
from support.mirror import serving

ALWAYS = 1000
JOBS = {
    "range read": lambda record, _: downloads.read_info_files([record], "run_exports.json")[record],
    "download": lambda record, _: downloads.download(record).is_file(),
    "install": lambda record, folder: installer.install([record], folder / "env"),
}


@pytest.fixture(autouse=True)
def _impatient(home, monkeypatch):
    monkeypatch.setattr(timeouts, "_given_up", {})  # a port may come up again
    settings = "remote_connect_timeout_secs: 0.5\nremote_read_timeout_secs: 0.8\nremote_max_retries: 1\n"
    (home / ".condarc").write_text(settings)


@pytest.fixture(scope="module")
def big(demo):
    with Solver() as solver:
        [record] = solver.search(["big"], [str(demo)], "linux-64")
    return record


def on(mirror, record):
    return replace(record, url=f"{mirror.url}/{record.subdir}/{record.file_name}")


def solve(solver, channel):
    [answer] = solver.solve([SolveRequest(specs=("lib",), channels=(channel,))])
    return answer.records


@pytest.mark.parametrize("fault", ["hang", "stall"])
def test_a_stalled_index_is_given_up_and_the_solver_stays_usable(fault, demo):
    with serving(demo.parent) as mirror, Solver() as solver:
        mirror.index_faults = [fault] * ALWAYS
        with pytest.raises(UnavailableError, match=f"no answer from 127.0.0.1 port {mirror.server_port}"):
            solve(solver, f"{mirror.url}/demo")
        mirror.index_faults = []
        assert solve(solver, f"{mirror.url}/demo")


@pytest.mark.parametrize("fault", ["hang", "stall"])
@pytest.mark.parametrize("job", JOBS)
def test_a_stalled_package_is_given_up(job, fault, demo, big, tmp_path):
    with serving(demo) as mirror:
        mirror.faults = [fault] * ALWAYS
        with pytest.raises(UnavailableError, match=r"no answer from .* for 0\.8 s, 2 times"):
            JOBS[job](on(mirror, big), tmp_path)


def test_a_server_that_was_given_up_on_gets_one_short_try(demo, big):
    with serving(demo) as mirror:
        mirror.faults = ["hang"] * ALWAYS
        for message in (r"0\.8 s, 2 times", r"0\.8 s, 1 time"):
            with pytest.raises(UnavailableError, match=message):
                downloads.download(on(mirror, big))


def test_a_server_that_accepts_no_connection():
    with socket.create_server(("127.0.0.1", 0), backlog=0) as server, Solver() as solver:
        fills_the_backlog = socket.create_connection(server.getsockname())
        with fills_the_backlog, pytest.raises(UnavailableError, match=r"no answer .* for 0\.5 s"):
            solve(solver, f"http://127.0.0.1:{server.getsockname()[1]}/demo")


@pytest.mark.parametrize("job", JOBS)
def test_one_stall_is_retried_and_a_slow_download_goes_on(job, demo, big, tmp_path):
    with serving(demo) as mirror:
        mirror.faults, mirror.slow_seconds = ["stall", "slow"], 2
        assert JOBS[job](on(mirror, big), tmp_path)
        assert not mirror.faults


def test_the_next_mirror_takes_over_from_a_stalled_one(demo, home):
    with serving(demo.parent) as first, serving(demo.parent) as second:
        (home / ".mambarc").write_text(f"mirrored_channels: {{demo: [{first.url}/demo, {second.url}/demo]}}")
        first.index_faults = ["hang"] * ALWAYS
        with Solver() as solver:
            assert solve(solver, "demo")
        assert first.hanging.is_set()


def test_a_long_download_shows_progress(demo, big, caplog):
    with serving(demo) as mirror, caplog.at_level(logging.INFO, "forgeline"):
        mirror.faults, mirror.slow_seconds = ["slow"], 6.5
        downloads.download(on(mirror, big))
    assert re.search(r"Downloading big-1.0-0.conda: \d+ .B of 4 MB, \d+ kB/s", caplog.text)


@pytest.fixture(scope="module")
def conda_build():
    return tools.executable("conda-build")


@pytest.mark.real
@pytest.mark.parametrize("builder", ["rattler-build", "conda-build"])
def test_a_mirror_that_stalls_under_a_builder(builder, conda_build, tiny, monkeypatch):
    monkeypatch.setenv("FORGELINE_CONDA_BUILD", str(conda_build))
    monkeypatch.setenv("CONDA_REMOTE_READ_TIMEOUT_SECS", "2")
    tiny.write("recipe/conda_build_config.yaml", "flavour:\n  - a\n")
    if builder == "conda-build":
        (tiny.root / "recipe/recipe.yaml").unlink()
        tiny.write("recipe/meta.yaml", "package: {name: tiny, version: '1'}\nrequirements: {host: [lib]}\n")
    with serving(tiny.upstream.parent) as mirror:
        mirror.hangs_for = ("rattler", "conda")
        outcome = tiny.build(channel=f"{mirror.url}/upstream")
    assert outcome.status == 4
    assert f"{builder} cannot download what it needs: no answer from" in outcome.out


@pytest.mark.real
def test_a_long_script_is_no_stall(tiny, monkeypatch):
    monkeypatch.setenv("CONDA_REMOTE_MAX_RETRIES", "0")
    tiny.write("recipe/conda_build_config.yaml", "flavour:\n  - a\n")
    tiny.write("src/hook.sh", "sleep 2\n")
    with serving(tiny.upstream.parent) as mirror:
        mirror.keeps_alive = True
        assert tiny.build(channel=f"{mirror.url}/upstream").status == 0

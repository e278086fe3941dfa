import json
import signal
from dataclasses import dataclass

import pytest

from forgeline.cli import run
from support.channels import demo, home, rattler_build  # noqa: F401
from support.own_channel import own_channel, own_output  # noqa: F401
from support.prefixes import conda_prefix, git_on_path  # noqa: F401
from support.scripted import bubblewrap, isolating, scripted  # noqa: F401
from support.tiny import build_tools, conda_build, tiny  # noqa: F401

# They start first, so that neither process ends long after the other.
LONGEST = ("test_random_edits.py", "test_docs.py", "test_generated_scripts.py")


def pytest_addoption(parser):
    parser.addoption("--all", action="store_true", help="also run the tests marked 'full'")


def pytest_configure():
    # A shell's `&` has its job ignore Ctrl-C, and the processes that tests interrupt would inherit that.
    signal.signal(signal.SIGINT, signal.default_int_handler)


def pytest_collection_modifyitems(config, items):
    items.sort(key=lambda item: item.path.name not in LONGEST)
    if not config.getoption("--all"):
        for item in items:
            if item.get_closest_marker("full"):
                item.add_marker(pytest.mark.skip(reason="runs under scripts/test --all"))


@pytest.fixture(autouse=True)
def _outside_github_actions(monkeypatch):
    monkeypatch.delenv("GITHUB_ACTIONS", raising=False)
    monkeypatch.delenv("GITHUB_STEP_SUMMARY", raising=False)


@dataclass
class Outcome:
    status: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)

    @property
    def rules(self):
        return [finding["rule"] for finding in self.json["findings"]]


@pytest.fixture
def forgeline(capfd):
    """Run a command line in this process."""

    def call(*argv):
        status = run([str(word) for word in argv])
        return Outcome(status, *capfd.readouterr())

    return call


@pytest.fixture
def write(tmp_path):
    """Write {relative path: text or bytes} below the test's folder, and return that folder."""

    def call(files):
        for name, content in files.items():
            path = tmp_path / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return tmp_path

    return call

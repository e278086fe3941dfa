"""Compilers and other programs for tests, from conda-forge, kept in the user's cache between runs."""

import hashlib
import os
import shutil

import pytest

from forgeline.conda import installer
from forgeline.conda.solver import Solver
from forgeline.model import locks
from forgeline.model.solutions import SolveRequest, Unsolvable
from forgeline.platforms import virtual_packages
from forgeline.util.cache import cache_root

# Read at import, since a test may have pointed the cache elsewhere by the time it asks for a prefix.
_HOME = cache_root() / "test-prefixes"


def _solve(specs):
    request = SolveRequest(specs=specs, virtual_packages=virtual_packages("linux-64"))
    with Solver() as solver:
        [answer] = solver.solve([request])
    if isinstance(answer, Unsolvable):
        pytest.fail(answer.explanation)
    return locks.Lock(
        platform=request.platform,
        channels=request.channels,
        specs=specs,
        virtual_packages=request.virtual_packages,
        packages=answer.records,
    )


def prefix_with(*specs):
    name = hashlib.sha256(repr(sorted(specs)).encode()).hexdigest()[:12]
    path = _HOME / f"{name}.lock"
    if not path.exists():
        locks.write(path, _solve(specs))
    installer.install(locks.read(path).packages, _HOME / name, label=" ".join(specs))
    return _HOME / name


@pytest.fixture(scope="session")
def conda_prefix():
    """`conda_prefix("cmake", "gxx=14")` is a prefix that holds these. Tests share it: do not write there."""
    return prefix_with


@pytest.fixture(scope="session", autouse=True)
def git_on_path(tmp_path_factory):
    """Puts conda-forge's git on PATH, if the machine has none."""
    with pytest.MonkeyPatch.context() as patch:
        if not shutil.which("git"):
            folder = tmp_path_factory.mktemp("git")
            (folder / "git").symlink_to(prefix_with("git") / "bin/git")
            patch.setenv("PATH", str(folder), prepend=os.pathsep)
        yield

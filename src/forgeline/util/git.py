"""Read a git repository without changing its index or work tree."""

import os
import shutil
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from forgeline.errors import InputError, UnavailableError
from forgeline.util import files, process

GIT_TIMEOUT = {"GIT_HTTP_LOW_SPEED_LIMIT": "1", "GIT_HTTP_LOW_SPEED_TIME": "60"}
"""Variables that make git give up on a server that sends nothing for a minute."""

_UNATTENDED = GIT_TIMEOUT | {"GIT_TERMINAL_PROMPT": "0"}


def commit_of(top: Path, revision: str) -> str:
    arguments = ("rev-parse", "--verify", "--quiet", "--end-of-options", f"{revision}^{{commit}}")
    return _git(top, *arguments, failure=f"the repository has no revision {revision}").strip()


def fork_point(top: Path, revision: str) -> str:
    """The merge base of HEAD and a revision."""
    failure = f"HEAD has no commit in common with {revision}"
    return _git(top, "merge-base", commit_of(top, revision), "HEAD", failure=failure).strip()


def changed_files(top: Path, commit: str) -> set[Path]:
    """The files that differ between a commit and the work tree, deleted and untracked ones included."""
    tracked = _git(top, "diff", "--name-only", "--no-renames", "-z", commit, "--")
    untracked = _git(top, "ls-files", "--others", "--exclude-standard", "-z")
    return {top / name for name in (tracked + untracked).split("\0") if name}


@contextmanager
def checked_out(top: Path, commit: str) -> Iterator[Path]:
    """Check a commit out into a temporary folder."""
    with tempfile.TemporaryDirectory(prefix="forgeline-git-") as scratch:
        tree, own_index = Path(scratch).resolve() / "tree", {"GIT_INDEX_FILE": f"{scratch}/index"}
        tree.mkdir()
        _git(top, "read-tree", commit, variables=own_index)
        _git(top, "checkout-index", "--all", f"--prefix={tree}/", variables=own_index)
        yield tree


def remote_commit(address: str, revision: str, folder: Path) -> str | None:
    """The commit that a branch or tag names now, or None if there is none. `address` may be relative."""
    done = _run(folder, "ls-remote", "--", address, revision, f"{revision}^{{}}", variables=_UNATTENDED)
    if done.status:
        raise UnavailableError(_cause(done))
    commits = {name: commit for commit, name in (line.split("\t") for line in done.stdout.splitlines())}
    names = (f"{kind}{revision}" for kind in ("", "refs/tags/", "refs/heads/"))
    found = [commits.get(f"{name}^{{}}") or commits[name] for name in names if name in commits]
    return " ".join(dict.fromkeys(found)) or None  # a tag and a branch may share a name


def state_of(top: Path) -> str:
    """The commit, branch, tags and submodules of a work tree: what `git describe` and its like depend on."""
    questions = (
        ("rev-parse", "HEAD", "--abbrev-ref", "HEAD"),
        ("show-ref", "--tags"),
        ("ls-files", "--stage"),
    )
    return "".join(_run(top, *question).stdout for question in questions)


def latest_tag(folder: Path) -> str:
    """The nearest tag before HEAD that looks like a release. Empty if there is none, or no git."""
    if not (files.repository_root(folder) and shutil.which("git")):
        return ""
    for patterns in (("[0-9]*", "v[0-9]*"), ("*[0-9].[0-9]*",)):
        done = _run(folder, "describe", "--tags", "--abbrev=0", *(f"--match={one}" for one in patterns))
        if not done.status:
            return done.stdout.strip()
    return ""


def default_branch(folder: Path) -> str:
    """The remote's default branch; without one, main or master, or the branch that is checked out.

    Empty if there is no repository, or no git.
    """
    if not (folder.is_dir() and files.repository_root(folder) and shutil.which("git")):
        return ""
    for remote in sorted(_run(folder, "remote").stdout.split(), key=lambda name: name != "origin"):
        if head := _run(folder, "symbolic-ref", f"refs/remotes/{remote}/HEAD").stdout.strip():
            return head.removeprefix(f"refs/remotes/{remote}/")
    current = _run(folder, "branch", "--show-current").stdout.strip()
    branches = _run(folder, "branch", "--format=%(refname:lstrip=2)").stdout.split()
    usual = [name for name in ("main", "master", "trunk") if name in branches]
    return current if current in usual or not usual else usual[0]


def clone(address: str, revision: str, folder: Path) -> str:
    """Check a branch, tag or commit out into a new folder, with its submodules. Returns the commit."""
    variables = _UNATTENDED | {"GIT_ALLOW_PROTOCOL": "https:http:git:ssh:file"}

    def attempt(*arguments: str) -> process.Completed:
        return _run(folder, *arguments, variables=variables)

    folder.mkdir(parents=True)
    attempt("init")
    attempt("remote", "add", "--", "origin", address)
    if not attempt("fetch", "--depth=1", "--", "origin", revision.removeprefix("origin/")).status:
        revision = "FETCH_HEAD"
    elif (done := attempt("fetch", "--tags", "origin")).status:  # an abbreviated commit needs the history
        raise UnavailableError(f"cannot clone {address}: {_cause(done)}")
    commit = commit_of(folder, revision)
    for step in (("checkout", "--detach", commit), ("submodule", "update", "--init", "--recursive")):
        if (done := attempt(*step)).status:
            raise UnavailableError(f"cannot check {address} out: {_cause(done)}")
    return commit


def _cause(failed: process.Completed) -> str:
    return failed.stderr.strip().partition("\n")[0]


def _run(folder: Path, *arguments: str, variables: Mapping[str, str] | None = None) -> process.Completed:
    if not shutil.which("git"):
        raise UnavailableError("git is not installed", fix="Install it, and put it on PATH.")
    environment = {**os.environ, "GIT_OPTIONAL_LOCKS": "0", **(variables or {})}
    return process.run(["git", *arguments], cwd=folder, env=environment)


def _git(top: Path, *arguments: str, failure: str = "", variables: Mapping[str, str] | None = None) -> str:
    done = _run(top, *arguments, variables=variables)
    if done.status:
        fix = "Check the revision's name. A shallow clone may lack it: fetch the whole history."
        raise InputError(done.stderr.strip() or failure, fix=fix, file=files.display_path(top))
    return done.stdout

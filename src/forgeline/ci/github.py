"""Write the GitHub Actions workflow that builds a feedstock's matrix."""

import json
import re
import shlex
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from importlib import metadata
from pathlib import Path

import yaml

from forgeline import __version__
from forgeline.ci.job_matrix import MAX_JOBS, jobs
from forgeline.ci.runners import load_for_runner, require_runner, uses_plain_builder
from forgeline.errors import InputError
from forgeline.feedstock import MatrixOptions
from forgeline.feedstock.layout import find_feedstock
from forgeline.findings import Finding
from forgeline.platforms import DEFAULT_PLATFORM
from forgeline.publish.targets import secrets_of
from forgeline.rules.ci import UNREACHABLE_FORGELINE, WORKFLOW_MISPLACED
from forgeline.scaffold.output_files import write_files
from forgeline.scaffold.templating import render_template
from forgeline.util import files, git

WORKFLOW_PATH = ".github/workflows/forgeline.yml"


def write_workflow(
    feedstock: Path,
    output: Path | None = None,
    *,
    gpu_runner: str | None = None,
    install: str | None = None,
    publish_to: str | None = None,
    platforms: Sequence[str] = (),
    force: bool = False,
) -> Path:
    """Write the workflow of a feedstock, with as many stages as its recipes need. See `workflow`."""
    root = find_feedstock(feedstock, None).root
    platforms = _validated(platforms)
    each = (load_for_runner(feedstock, MatrixOptions(platform=platform)) for platform in platforms)
    stages = max((job.stage for matrix in each for job in jobs(matrix)), default=1)
    text = workflow(
        stages=stages,
        directory=_place_in_repository(root),
        branch=git.default_branch(root),
        gpu_runner=gpu_runner,
        install=install,
        publish_to=publish_to,
        platforms=platforms,
    )
    path = output or (files.repository_root(root) or root) / WORKFLOW_PATH
    return write_files(path.parent, {path.name: text}, force=force)[0]


def workflow(
    *,
    stages: int = 1,
    directory: str = ".",
    branch: str = "",
    gpu_runner: str | None = None,
    install: str | None = None,
    publish_to: str | None = None,
    platforms: Sequence[str] = (),
) -> str:
    """The workflow's text. It reads the matrix each time it runs, so a new variant needs no change to it.

    `directory` is the feedstock's place in the repository, `gpu_runner` a runner's labels joined by commas,
    and `install` what pip is given to install forgeline. `branch` is the default branch, if it is known.
    """
    install = install or own_requirement().text
    for text in (directory, branch, gpu_runner or "", install, publish_to or ""):
        _require_plain(text)
    if re.search(r"://[^/]*:[^/]*@", install):
        raise InputError(
            "--install holds a password, which would be committed", fix="Use an address without it."
        )
    labels = [label.strip() for label in (gpu_runner or "").split(",") if label.strip()]
    platforms = _validated(platforms)
    values = {
        "platforms": platforms if platforms != [DEFAULT_PLATFORM] else [],
        "has_linux": not all(map(uses_plain_builder, platforms)),
        "plain_platforms": list(filter(uses_plain_builder, platforms)),
        "stages": range(1, stages + 1),
        "directory": "" if directory == "." else f" {shlex.quote(f'./{directory}')}",
        "folder": "" if directory == "." else _flow([directory])[1:-1],
        "branches": _flow([re.sub(r"[*?+!\[\]]", r"\\\g<0>", branch)] if branch else ["main", "master"]),
        "max_jobs": f" --max-jobs {MAX_JOBS // 2}" if labels else "",  # each may have a GPU job too
        "publish_to": _flow([publish_to])[1:-1] if publish_to else "",
        "secrets": secrets_of(publish_to),
        "install": _flow([install])[1:-1],
        "gpu_runner": _flow(labels) if labels else "",
    }
    return render_template("workflow.yml", values, package=__package__)


def install_findings(path: Path, feedstock: Path, install: str | None = None) -> Iterator[Finding]:
    """Warn if the workflow at `path` will not be able to install forgeline."""
    if install:
        if not _is_not_in_checkout(install, files.repository_root(feedstock) or feedstock.resolve()):
            return
        message = f"it installs {install}, which is not a path from the top of the repository"
    else:
        if (own := own_requirement()).is_published:
            return
        message = f"it installs {own.text}, but this forgeline did not come from a package index"
    fix = (
        f"Run `{_command_for(feedstock)} --force --install X`, where X is git+https://HOST/PATH@COMMIT "
        "or the path of a wheel in your repository."
    )
    yield UNREACHABLE_FORGELINE.finding(message, fix=fix, file=files.display_path(path))


def placement_findings(path: Path, feedstock: Path) -> Iterator[Finding]:
    """Warn if a workflow in the feedstock's own folder is not where GitHub looks."""
    if _place_in_repository(feedstock) != ".":
        yield WORKFLOW_MISPLACED.finding(
            f"GitHub reads only the workflows in {files.repository_root(feedstock)}/.github",
            fix=f"Delete it, and run `{_command_for(feedstock)}`, which writes one there.",
            file=files.display_path(path),
        )


def _validated(platforms: Sequence[str]) -> list[str]:
    for platform in platforms:
        require_runner(platform)
    return list(dict.fromkeys(platforms)) or [DEFAULT_PLATFORM]


def _is_not_in_checkout(install: str, top: Path) -> bool:
    """Whether it names a file or folder that a runner's checkout will not hold."""
    if "://" in install:
        return "file://" in install
    is_path = "/" in install or install.startswith(".") or install.endswith((".whl", ".tar.gz"))
    place = (top / install).resolve()
    return is_path and (Path(install).is_absolute() or not place.is_relative_to(top) or not place.exists())


def _command_for(feedstock: Path) -> str:
    return "forgeline ci workflow" + ("" if feedstock == Path() else f" {shlex.quote(str(feedstock))}")


def _place_in_repository(folder: Path) -> str:
    return folder.resolve().relative_to(files.repository_root(folder) or folder.resolve()).as_posix()


def _require_plain(text: str) -> None:
    if "${{" in text or not text.isprintable():
        fix = "Leave out `${{` and line breaks. To use an expression, edit the workflow afterwards."
        raise InputError(f"{text!r} cannot be written into a workflow as plain text", fix=fix)


def _flow(items: list[str]) -> str:
    return yaml.safe_dump(items, default_flow_style=True, allow_unicode=True, width=float("inf")).strip()


@dataclass(frozen=True, kw_only=True)
class PipRequirement:
    text: str
    """As pip takes it."""
    is_published: bool
    """Whether this forgeline was installed from there, which proves that it is available."""


def own_requirement() -> PipRequirement:
    """How CI can install this forgeline: by commit if it came from a git URL, else by version."""
    by_version = f"forgeline=={__version__}"
    try:
        # An installer writes this file for all that it does not get from an index (PEP 610).
        direct_url = metadata.distribution("forgeline").read_text("direct_url.json")
    except metadata.PackageNotFoundError:  # run from a checkout
        return PipRequirement(text=by_version, is_published=False)
    match json.loads(direct_url or "null"):
        case {"url": str(url), "vcs_info": {"vcs": "git", "commit_id": commit}} if url.startswith("https://"):
            return PipRequirement(text=f"forgeline @ git+{url}@{commit}", is_published=True)
    return PipRequirement(text=by_version, is_published=direct_url is None)

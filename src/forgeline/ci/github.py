"""The GitHub Actions workflow that builds a feedstock's matrix."""

import json
import re
import shlex
from contextlib import suppress
from importlib import metadata
from pathlib import Path

import yaml

from forgeline import __version__, files
from forgeline.ci.planning import jobs
from forgeline.errors import InputError
from forgeline.feedstock import load_matrix
from forgeline.scaffold import write_files
from forgeline.scaffold.templating import rendered

WORKFLOW_PATH = ".github/workflows/forgeline.yml"


def write_workflow(
    feedstock: Path,
    output: Path | None = None,
    *,
    gpu_runner: str | None = None,
    install: str | None = None,
    force: bool = False,
) -> Path:
    """Write the workflow of a feedstock, with as many stages as its recipes need. See `workflow`."""
    matrix = load_matrix(feedstock)
    root = matrix.feedstock.root
    stages = max((job.stage for job in jobs(matrix)), default=1)
    text = workflow(
        stages=stages, directory=_place_in_repository(root), gpu_runner=gpu_runner, install=install
    )
    path = output or (files.repository_root(root) or root) / WORKFLOW_PATH
    return write_files(path.parent, {path.name: text}, force=force)[0]


def workflow(
    *, stages: int = 1, directory: str = ".", gpu_runner: str | None = None, install: str | None = None
) -> str:
    """The workflow's text. It reads the matrix each time it runs, so a new variant needs no change to it.

    `directory` is the feedstock's place in the repository, `gpu_runner` a runner's labels joined by commas,
    and `install` what pip is given to install forgeline.
    """
    install = install or _own_requirement()
    for text in (directory, gpu_runner or "", install):
        if "${{" in text or not text.isprintable():
            raise InputError(f"{text!r} cannot be written into a workflow as plain text")
    if re.search(r"://[^/]*:[^/]*@", install):
        raise InputError(
            "--install holds a password, which would be committed", fix="Use an address without it."
        )
    labels = [label.strip() for label in (gpu_runner or "").split(",") if label.strip()]
    values = {
        "stages": range(1, stages + 1),
        "directory": "" if directory == "." else f" {shlex.quote(f'./{directory}')}",
        "install": _flow([install])[1:-1],
        "gpu_runner": _flow(labels) if labels else "",
    }
    return rendered("workflow.yml", values, package=__package__)


def _place_in_repository(folder: Path) -> str:
    return folder.resolve().relative_to(files.repository_root(folder) or folder.resolve()).as_posix()


def _own_requirement() -> str:
    """This very forgeline: by its commit if it was installed from a git address, or else by its version."""
    with suppress(metadata.PackageNotFoundError, KeyError):
        origin = json.loads(metadata.distribution("forgeline").read_text("direct_url.json") or "{}")
        if origin["url"].startswith("https://"):
            return f"forgeline @ git+{origin['url']}@{origin['vcs_info']['commit_id']}"
    return f"forgeline=={__version__}"


def _flow(items: list[str]) -> str:
    return yaml.safe_dump(items, default_flow_style=True, allow_unicode=True, width=float("inf")).strip()

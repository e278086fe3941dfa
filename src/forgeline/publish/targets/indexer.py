"""Write a target's index, with zst and shards, by running rattler's indexer.

It is a tool with its own lock, since an index has to be readable by older clients than our own py-rattler.
"""

import logging
from collections.abc import Mapping, Sequence
from pathlib import Path

from forgeline.builders import tools
from forgeline.conda import condarc, masking, timeouts
from forgeline.errors import UnavailableError
from forgeline.util import process

_DRIVER = Path(__file__).with_name("indexer_driver.py")

_log = logging.getLogger(__name__)


def write_index(channel: str, subdir: str, variables: Mapping[str, str]) -> None:
    """`channel` is a folder, or an `s3://` address whose server is in the variables of `conda.s3`."""
    _log.info("Indexing %s", subdir)
    _run([_DRIVER, channel, subdir], variables, task=f"index {subdir}")


def put_files(channel: str, paths: Sequence[Path], variables: Mapping[str, str]) -> None:
    """Copy files into the subdirs of an S3 channel. rattler uploads nothing but packages."""
    _run([_DRIVER.with_name("s3_driver.py"), channel, *paths], variables, task="upload the build records")


def _run(arguments: process.Argv, variables: Mapping[str, str], *, task: str) -> None:
    argv: process.Argv = [tools.executable("rattler-index", "python"), "-I", *arguments]
    lines: list[str] = []
    with timeouts.watching("the indexer", condarc.load().timeouts) as watch:
        status = process.stream(argv, lines.append, env=variables, on_start=watch)
    if status:
        fix = "Check that you may list, read and write there. Then publish again, which finishes the job."
        cause = masking.mask(" ".join(" ".join(lines).split()))[-600:]
        raise UnavailableError(f"cannot {task}: {cause}", fix=fix)

"""Read the packages, channels, environments and binaries that the user names."""

import logging
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from forgeline.binary import Package, read_archive, read_environment, read_single, read_unpacked
from forgeline.conda.match_specs import parse_spec
from forgeline.errors import InputError
from forgeline.model.records import PACKAGE_SUFFIXES, without_build_records
from forgeline.util.files import display_path
from forgeline.util.text import did_you_mean

_log = logging.getLogger(__name__)

_NOT_SUBDIRS = ("broken", "bld", "src_cache")  # what the builders keep beside their channel


def read_inputs(paths: Iterable[Path]) -> list[Package]:
    """Read the packages. All paths are validated first, so that a typo fails at once."""
    found = {item.absolute(): item for path in without_build_records(list(paths)) for item in _expand(path)}
    with ThreadPoolExecutor(1) as background:
        if any(path.is_dir() or path.name.endswith(PACKAGE_SUFFIXES) for path in found):
            background.submit(parse_spec, "python")  # its process is slow to start, and the checks need it
        return [package for item in found.values() for package in _read(item)]


def enclosing_channels(paths: Iterable[Path]) -> list[str]:
    """The indexed channels that hold any of these packages or subdirs."""
    folders = (path.absolute().parent.parent if path.is_file() else path.absolute().parent for path in paths)
    return [str(folder) for folder in dict.fromkeys(folders) if (folder / "noarch/repodata.json").is_file()]


def _expand(path: Path) -> list[Path]:
    if not path.exists():
        raise InputError("does not exist", fix=_missing_path_advice(path), file=display_path(path))
    if path.is_file() or _is_environment(path) or (path / "info/index.json").is_file():
        return [path]
    patterns = (f"{folder}[!.]*{suffix}" for folder in ("", "[!.]*/") for suffix in PACKAGE_SUFFIXES)
    files = sorted(file for pattern in patterns for file in path.glob(pattern) if file.is_file())
    if packages := [file for file in files if file.parent == path or file.parent.name not in _NOT_SUBDIRS]:
        return packages
    raise InputError("holds no conda package", fix=_empty_folder_advice(path), file=display_path(path))


def _missing_path_advice(path: Path) -> str:
    near = did_you_mean(path.name, (other.name for other in path.parent.glob("*")), cutoff=0.8)
    return f"{near}Give a path on this machine, or the name of a published package."


def _empty_folder_advice(folder: Path) -> str:
    if index := min(folder.glob("*/noarch/repodata.json"), default=None):
        return f"Did you mean the channel {display_path(index.parent.parent)}?"
    return "Give a package, a channel or an environment. To audit libraries or programs, name their files."


def _is_environment(path: Path) -> bool:
    return any(path.glob("conda-meta/*.json"))


def _read(path: Path) -> Iterator[Package]:
    _log.info("Auditing %s", path.name or path)
    if path.is_file():
        yield read_archive(path) if path.name.endswith(PACKAGE_SUFFIXES) else read_single(path)
    elif _is_environment(path):
        yield from read_environment(path)
    else:
        yield read_unpacked(path)

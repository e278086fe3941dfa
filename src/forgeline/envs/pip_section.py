"""Read the `pip` section of an environment file, and the requirements files that it names."""

import re
import shlex
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from packaging.requirements import InvalidRequirement, Requirement

from forgeline.conda.credentials import without_credentials
from forgeline.errors import InputError
from forgeline.util import files

CONSTRAINT = "-c "

_OPTION = re.compile(r"(-[a-z]|--[a-z-]+)[= ]*(.*)")
_INDEX_OPTIONS = (
    "-i",
    "--index-url",
    "--extra-index-url",
    "-f",
    "--find-links",
    "--no-index",
    "--trusted-host",
)
_RESOLVER_OPTIONS = ("--pre", "--no-binary", "--only-binary", "--no-build-isolation", "--no-deps")
_IGNORED_OPTIONS = ("-U", "--upgrade", "--no-cache-dir", "--prefer-binary", "--require-hashes", "--quiet")
_LOCATION = re.compile(r"[\w+]+://|[./~]|[\w./-]+(/|\.whl|\.tar\.gz|\.zip)")


@dataclass(frozen=True, kw_only=True)
class PipSection:
    requirements: tuple[str, ...] = ()
    """Also constraints, each after `CONSTRAINT`, and the options that affect the choice of packages."""
    index_options: tuple[str, ...] = ()
    """Command-line words. They never enter a lock."""


def read_pip_section(path: Path, lines: Iterable[tuple[int, str]]) -> PipSection:
    """`lines` are its items, with their line numbers."""
    requirements, index_options = [], []
    for text in _expanded(path, lines, (path.resolve(),)):
        if (option := _OPTION.fullmatch(text)) and option[1] in _INDEX_OPTIONS:
            index_options += [option[1], *shlex.split(option[2])]
        else:
            requirements.append(text)
    return PipSection(requirements=tuple(dict.fromkeys(requirements)), index_options=tuple(index_options))


def is_resolver_option(requirement: str) -> bool:
    return requirement.startswith(_RESOLVER_OPTIONS)


def _expanded(path: Path, lines: Iterable[tuple[int, str]], within: tuple[Path, ...]) -> Iterator[str]:
    for number, line in lines:
        # As in `torch --index-url URL`, which pip takes in an environment file.
        for text in re.split(r"\s+(?=--|-[fi] )", re.sub(r"(^|\s)#.*|\s--hash[= ]\S+", "", line).strip()):
            name, value = option.groups() if (option := _OPTION.fullmatch(text)) else ("", text)
            if name in ("-r", "--requirement", "-c", "--constraint"):
                prefix = CONSTRAINT * (name in ("-c", "--constraint"))
                included = _included(path.parent / re.sub("^file:(//)?", "", value), within, path, number)
                yield from (one if one.startswith("-") else prefix + one for one in included)
            elif name in (*_INDEX_OPTIONS, *_RESOLVER_OPTIONS):
                _validate_quoting(name, value, path, number)
                yield text
            elif text and text not in _IGNORED_OPTIONS:
                _validate(name, value, path, number)
                yield f"-e {value}" if name else text


def _included(file: Path, within: tuple[Path, ...], path: Path, number: int) -> Iterator[str]:
    if not file.is_file() or file.resolve() in within:
        problem = "includes itself" if file.is_file() else "is not a file here"
        fix = "Give the path of a requirements file, from this file's folder."
        raise InputError(f"{file.name} {problem}", file=files.display_path(path), line=number, fix=fix)
    lines = enumerate(re.sub(r"\\\n", " ", files.read_text(file)).split("\n"), 1)
    return _expanded(file, lines, (*within, file.resolve()))


def _validate_quoting(option: str, value: str, path: Path, number: int) -> None:
    try:
        shlex.split(value)
    except ValueError as error:
        message, fix = f"the value of {option} cannot be read: {error}", "Quote it as you would in a shell."
        raise InputError(message, file=files.display_path(path), line=number, fix=fix) from None


def _validate(option: str, text: str, path: Path, number: int) -> None:
    def error(message: str, fix: str) -> InputError:
        return InputError(message, file=files.display_path(path), line=number, fix=fix)

    if option not in ("", "-e", "--editable"):
        raise error(f"the pip option {option} cannot be locked", "Remove it.")
    if any(
        without_credentials(url) != url and "${" not in url and "ssh://" not in url
        for url in re.findall(r"\S+://\S+", text)
    ):
        raise error(
            "this requirement holds credentials, which would end up in the lock", "Put them into ~/.netrc."
        )
    try:
        _ = option or _LOCATION.match(text) or Requirement(text)
    except InvalidRequirement:
        raise error(
            f"`{text}` is not a pip requirement", "Write it like `name==1.2`, with two `=`."
        ) from None

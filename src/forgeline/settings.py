"""Read and validate the optional `forgeline.toml`: ignored rules, target GPUs and machine profiles."""

import tomllib
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

from forgeline.cuda import Gpu, Machine, find_gpus
from forgeline.errors import InputError
from forgeline.findings import Finding
from forgeline.rules import catalogue
from forgeline.util import toml_files
from forgeline.util.files import display_path, read_text, repository_root
from forgeline.util.text import did_you_mean

FILE_NAME = "forgeline.toml"
VERSION = 1

_MAX_SEARCHED_CHARACTERS = 3_000_000

_Keys = tuple[str | int, ...]


@dataclass(frozen=True, kw_only=True)
class Ignore:
    rule: str
    reason: str
    variants: tuple[str, ...] = ()
    """Globs of variant ids. Empty for every variant."""
    files: tuple[str, ...] = ()
    """Globs that match the end of a finding's path. Empty for every file."""

    def apply(self, finding: Finding) -> Finding | None:
        """The finding without the ignored variants, or None if all of it is ignored."""
        if finding.rule != self.rule or not self._covers(finding.file):
            return finding
        if not self.variants:
            return None
        left = tuple(id_ for id_ in finding.variants if not any(fnmatchcase(id_, g) for g in self.variants))
        return replace(finding, variants=left) if left or not finding.variants else None

    def _covers(self, file: str | None) -> bool:
        globs = (f"*/{glob.removeprefix('./')}" for glob in self.files)
        return not self.files or (file is not None and any(fnmatchcase(f"/{file}", glob) for glob in globs))


@dataclass(frozen=True, kw_only=True)
class Settings:
    ignores: tuple[Ignore, ...] = ()
    target_gpus: tuple[Gpu, ...] = ()
    machines: tuple[Machine, ...] = ()

    def apply(self, findings: Iterable[Finding]) -> tuple[Finding, ...]:
        """The findings that are not ignored."""
        left = tuple(findings)
        for ignore in self.ignores:
            left = tuple(filter(None, map(ignore.apply, left)))
        return left


def load(directory: Path) -> Settings:
    """Load the nearest forgeline.toml at or above a folder, within its git repository."""
    start, top = directory.resolve(), repository_root(directory)
    for folder in (start, *start.parents):
        if (folder / FILE_NAME).is_file():
            return _SettingsReader(folder / FILE_NAME).settings()
        if folder == top:
            break
    return Settings()


class _SettingsReader:
    """Validates one file. A value is addressed by its keys, from which an error's line is found."""

    def __init__(self, path: Path) -> None:
        self._file = display_path(path)
        self._text = read_text(path)
        self._root = toml_files.parse(self._text, path)

    def settings(self) -> Settings:
        self._check_version()
        self._table((), ("version", "target-gpus", "ignore", "machines"))
        with self._at(("target-gpus",)):
            target_gpus = find_gpus(self._texts(("target-gpus",)))
        with self._at(("ignore",)):
            if not isinstance(ignores := self._root.get("ignore", []), list):
                raise InputError("ignore must be a list of tables", fix="Start each one with [[ignore]].")
        return Settings(
            target_gpus=target_gpus,
            ignores=tuple(self._ignore(("ignore", index)) for index in range(len(ignores))),
            machines=tuple(self._machine(name) for name in self._table(("machines",))),
        )

    def _check_version(self) -> None:
        with self._at(("version",)):
            if "version" not in self._root:
                raise InputError("has no version", fix=f"Put `version = {VERSION}` on the first line.")
            if (version := str(self._root["version"])) != str(VERSION):
                message = f"has version {version}, but this forgeline reads only version {VERSION}"
                is_newer = version.isdecimal() and int(version[:20]) > VERSION
                fix = f"Write `version = {VERSION}`: it is the version of the file's format."
                raise InputError(message, fix="Upgrade forgeline." if is_newer else fix)

    def _ignore(self, keys: _Keys) -> Ignore:
        self._table(keys, ("rule", "reason", "variants", "files"))
        rule = self._text_at((*keys, "rule"))
        with self._at((*keys, "rule")):
            _require_known(rule, catalogue(), "rule")
        return Ignore(
            rule=rule,
            reason=self._text_at((*keys, "reason")),
            variants=self._texts((*keys, "variants")),
            files=self._texts((*keys, "files")),
        )

    def _machine(self, name: str) -> Machine:
        keys = ("machines", name)
        fields = {key: self._text_at((*keys, key)) for key in self._table(keys, Machine.KEYS)}
        for key, text in fields.items():
            with self._at((*keys, key)):
                Machine.from_fields(name, {"cuda": "0", key: text})  # alone, so that a fault has its own line
        with self._at(keys):
            return Machine.from_fields(name, fields)

    def _table(self, keys: _Keys, known: Collection[str] | None = None) -> dict[str, Any]:
        with self._at(keys):
            if not isinstance(table := _find(self._root, keys, {}), dict):
                name = ".".join(key for key in keys if isinstance(key, str))
                fix = "Start each ignore with [[ignore]], and each machine with [machines.NAME]."
                raise InputError(f"{name} must be a table", fix=fix)
        for key in table if known else ():
            with self._at((*keys, key)):
                _require_known(key, known or (), "key")
        return table

    def _text_at(self, keys: _Keys) -> str:
        with self._at(keys):
            return _as_text(_find(self._root, keys, ""), keys[-1])

    def _texts(self, keys: _Keys) -> tuple[str, ...]:
        value = _find(self._root, keys, [])
        with self._at(keys):
            return tuple(_as_text(item, keys[-1]) for item in (value if isinstance(value, list) else [value]))

    @contextmanager
    def _at(self, keys: _Keys) -> Iterator[None]:
        """Give errors in the block the line of this value, or of its table if the value is absent."""
        try:
            yield
        except InputError as error:
            while keys and _find(self._root, keys, None) is None:
                keys = keys[:-1]
            error.file, error.line = self._file, error.line or _line_of(self._text, keys)
            raise


def _find(value: Any, keys: _Keys, default: Any) -> Any:
    try:
        for key in keys:
            value = value[key]
    except (KeyError, IndexError, TypeError):
        return default
    return value


def _line_of(text: str, keys: _Keys) -> int | None:
    """tomllib keeps no positions, so find the first statement after which the file holds the value."""
    lines = text.split("\n")
    start, searched = 1, 0
    for end in range(1, len(lines) + 1):
        head = "\n".join(lines[:end])
        if (searched := searched + len(head)) > _MAX_SEARCHED_CHARACTERS:
            return None  # the search is quadratic
        try:
            so_far = tomllib.loads(head)
        except tomllib.TOMLDecodeError:
            continue  # within a value of several lines
        if _find(so_far, keys, None) is not None:
            break
        start = end + 1
    return start


def _as_text(value: object, key: str | int) -> str:
    if isinstance(value, bool) or not isinstance(value, str | int):
        raise InputError(f"{key} must be text", fix="Put it in quotes.")
    if not str(value).strip():
        raise InputError(f"{key} is missing or empty", fix=f'Write {key} = "...".')
    return str(value).strip()


def _require_known(name: str, known: Collection[str], what: str) -> None:
    if name not in known:
        fix = did_you_mean(name, known).strip() or f"Use one of: {', '.join(known)}."
        raise InputError(f"unknown {what} {name!r}", fix=fix)

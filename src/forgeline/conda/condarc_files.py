"""Find conda's configuration files and variables, and merge them as conda does."""

import os
import re
import shutil
import sys
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import yaml

from forgeline.errors import InputError
from forgeline.util import files
from forgeline.util.yaml_files import compose, line_of

TRUE, FALSE = ("true", "yes", "on", "y", "1"), ("false", "no", "off", "n", "non", "none", "0")

# Each key's kind, from the outside in.
_KINDS: dict[str, tuple[type, ...]] = {
    "channel_alias": (str,), "ssl_verify": (str,), "offline": (str,),
    "remote_connect_timeout_secs": (float,), "remote_read_timeout_secs": (float,),
    "remote_max_retries": (int,), "channels": (list, str), "default_channels": (list, str),
    "custom_channels": (dict, str), "proxy_servers": (dict, str),
    "custom_multichannels": (dict, list, str), "mirrored_channels": (dict, list, str),
}  # fmt: skip
_ALIASES = {"verify_ssl": "ssl_verify", "channel": "channels"}
_FLAG = re.compile(r"\s#[#!]*(final|top|bottom)\s*$")
_FIX = "Correct it, or remove the key."


@dataclass(frozen=True)
class _Setting:
    value: Any
    """Text, a number, or a list or dict of settings."""
    flag: str = ""
    """What a comment such as `#!final` says."""


def merged_settings() -> dict[str, Any]:
    """The keys that forgeline honours. Later files win, and variables win over files."""
    sources = [*(_FileReader(path).settings() for path in _files()), _from_variables()]
    found = {key: [source[key] for source in sources if key in source] for key in _KINDS}
    return {key: _merge(settings) for key, settings in found.items() if settings}


def conda_root() -> Path | None:
    """The base environment of the user's conda."""
    if program := os.environ.get("CONDA_EXE"):
        return Path(program).parent.parent
    return Path(found).resolve().parent.parent if (found := shutil.which("conda")) else None


def _files() -> list[Path]:
    """conda's search path, with mamba's additions. A file that is on it twice keeps its first place."""
    home, variable = Path.home(), os.environ.get

    def within(*folders: Path | str | None) -> list[Path]:
        return [Path(f, name) for f in folders if f for name in (".condarc", "condarc", "condarc.d")]

    places = within("/etc/conda", "/var/lib/conda")
    places += within(variable("CONDA_ROOT") or conda_root() or sys.prefix, variable("MAMBA_ROOT_PREFIX"))
    places += within((xdg := variable("XDG_CONFIG_HOME")) and Path(xdg, "conda"))
    places += [*within(home / ".config/conda", home / ".conda"), home / ".condarc", home / ".mambarc"]
    places += within(variable("CONDA_PREFIX"))
    places += [Path(os.path.expanduser(name)) for key in ("CONDARC", "MAMBARC") if (name := variable(key))]  # noqa: PTH111
    found = []
    for place in places:
        with suppress(OSError):
            inside = sorted(place.iterdir()) if place.is_dir() else None
            paths = [place] if inside is None else [p for p in inside if p.suffix in (".yml", ".yaml")]
            found += [path for path in paths if path.is_file() and os.access(path, os.R_OK)]
    return list(dict.fromkeys(found))


def _from_variables() -> dict[str, _Setting]:
    settings = {}
    for variable, text in sorted(os.environ.items()):
        name = variable.removeprefix("CONDA_").lower()
        key = _ALIASES.get(name, name)
        if not (variable.startswith("CONDA_") and key in _KINDS and text.strip()):
            continue
        try:
            if _KINDS[key][0] is list:
                items = filter(str.strip, text.split(","))
                settings[key] = _Setting([_Setting(_value(key, item)) for item in items])
            elif _KINDS[key][0] is not dict:
                settings[key] = _Setting(_value(key, text.partition("!important")[0]))
        except ValueError as error:
            raise InputError(f"{variable}: {key} {error}", fix="Correct the variable, or unset it.") from None
    return settings


class _FileReader:
    def __init__(self, path: Path) -> None:
        self._path = path
        self._text = files.read_text(path)
        self._lines = self._text.split("\n")

    def settings(self) -> dict[str, _Setting]:
        if (root := compose(self._text, self._path)) is None or _is_null(root):
            return {}
        if not isinstance(root, yaml.MappingNode):
            raise self._error("must be a mapping of settings", root, "Write each as `key: value`.")
        settings: dict[str, _Setting] = {}
        spellings: dict[str, str] = {}
        for name, node in _entries(root):
            if (key := _ALIASES.get(name.value, name.value)) in _KINDS:
                if spellings.setdefault(key, name.value) != name.value:
                    message = f"has both {spellings[key]} and {name.value}, which are one setting"
                    raise self._error(message, name, "Remove one of them.")
                settings[key] = _Setting(self._read(key, node, _KINDS[key]), self._flag(name))
        return settings

    def _read(self, key: str, node: yaml.Node, kinds: Sequence[type]) -> Any:
        kind, *inner = kinds
        if kind is dict and isinstance(node, yaml.MappingNode):
            return {k.value: _Setting(self._read(key, v, inner), self._flag(k)) for k, v in _entries(node)}
        if kind is list and isinstance(node, yaml.SequenceNode):
            items = (item for item in node.value if not _is_null(item))
            return [
                _Setting(self._read(key, i, inner), "" if node.flow_style else self._flag(i)) for i in items
            ]
        is_outermost = len(kinds) == len(_KINDS[key])
        if kind is list and not is_outermost:  # one address in place of a list
            return [_Setting(self._read(key, node, inner))]
        if inner or not isinstance(node, yaml.ScalarNode):
            shapes: dict[type, str] = {list: "a list", dict: "a mapping"}
            subject = key if is_outermost else f"each entry of {key}"
            raise self._error(f"{subject} must be {shapes.get(kind, 'a single value')}", node, _FIX)
        try:
            return _value(key, node.value)
        except ValueError as error:
            raise self._error(f"{key} {error}", node, _FIX) from None

    def _flag(self, node: yaml.Node) -> str:
        line = "".join(self._lines[line_of(node) - 1 : line_of(node)])
        return found[1] if (found := _FLAG.search(line[-80:])) else ""

    def _error(self, message: str, node: yaml.Node, fix: str) -> InputError:
        return InputError(message, file=self._path, line=line_of(node), fix=fix)


def _entries(mapping: yaml.Node) -> Iterator[tuple[yaml.Node, yaml.Node]]:
    """The keys that have a value, those merged in with `<<` first."""
    for key, node in sorted(mapping.value, key=lambda entry: entry[0].value != "<<"):
        if key.value == "<<" and isinstance(node, yaml.MappingNode):
            yield from _entries(node)
        elif not _is_null(node):
            yield key, node


def _is_null(node: yaml.Node) -> bool:
    return isinstance(node, yaml.ScalarNode) and node.value in ("", "~", "null", "Null", "NULL")


def _value(key: str, text: str) -> str | float:
    """Validate one value. The error does not quote it, since it may hold a token."""
    kind, text = _KINDS[key][-1], os.path.expandvars(text.strip())
    if kind is not str:
        with suppress(ValueError):
            if 0 < (number := kind(text)) < 1e9 or (kind is int and number == 0):
                return number  # type: ignore[no-any-return]
        raise ValueError("must be a whole number" if kind is int else "must be a positive number of seconds")
    if key == "ssl_verify" and text.lower() not in (*TRUE, *FALSE, "truststore", "<system>", "<false>"):
        if not os.path.exists(bundle := os.path.abspath(os.path.expanduser(text))):  # noqa: PTH100, PTH110, PTH111
            raise ValueError(f"names {bundle}, which does not exist")
        return bundle
    if key == "channel_alias" and "://" not in text and not text.startswith("/"):
        raise ValueError("must begin with a scheme, such as https://")
    if not is_well_formed(text):
        raise ValueError("has a malformed address")
    return text.rstrip("/")


def is_well_formed(address: str) -> bool:
    """Whether an address, if it is a URL at all, has a valid host and port."""
    try:
        parts = urlsplit(address)
        return address.isprintable() and (parts.port is None or parts.port > 0)
    except ValueError:
        return False


def _merge(settings: Sequence[_Setting]) -> Any:
    """Nothing after a `#!final` counts. A later list goes first, but for `#!top` and `#!bottom` items."""
    last = next((n for n, setting in enumerate(settings) if setting.flag == "final"), len(settings))
    values = [setting.value for setting in settings[: last + 1]]
    if isinstance(values[-1], dict):
        keys = dict.fromkeys(key for value in values for key in value)
        return {key: _merge_entry([value[key] for value in values if key in value]) for key in keys}
    if not isinstance(values[-1], list):
        return values[-1]
    top = [item.value for value in values for item in value if item.flag == "top"]
    items = [item for value in reversed(values) for item in value]
    bottom = [item.value for item in items if item.flag == "bottom"]
    ordered = [*dict.fromkeys([*top, *(item.value for item in items)]), *bottom]
    return tuple(reversed(dict.fromkeys(reversed(ordered))))


def _merge_entry(settings: Sequence[_Setting]) -> Any:
    """A mapping's `#!final` entry is taken as it is written, and so replaces the earlier ones too."""
    if (final := next((setting.value for setting in settings if setting.flag == "final"), None)) is None:
        return _merge(settings)
    return tuple(item.value for item in final) if isinstance(final, list) else final

"""Find out how an environment was made: with which client, from which channels, and what was asked for."""

import ast
import json
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path, PurePath
from typing import Any

from forgeline.errors import InputError
from forgeline.model.specs import spec_name
from forgeline.util import toml_files

_CLIENTS = ("conda", "mamba", "micromamba")


@dataclass(frozen=True, kw_only=True)
class History:
    client: str = "conda"
    """conda, mamba, micromamba, pixi, or forgeline for one that `forgeline env` installed from a lock."""
    specs: Mapping[str, str] = field(default_factory=dict)
    """What was asked for, by package name."""
    pins: tuple[str, ...] = ()
    channels: tuple[str, ...] = ()
    """Those that were named, in order of priority."""
    manifest: str = ""
    """pixi's manifest."""
    feature: str = ""
    """The pixi feature to add packages to, unless it is the default one."""


def read_history(prefix: Path) -> History:
    meta = prefix / "conda-meta"
    if (meta / "pixi").is_file():
        # Without its manifest, a pixi environment is as good as any other.
        with suppress(InputError, OSError, ValueError, LookupError, TypeError, AttributeError):
            return _pixi_history(json.loads(_read(meta / "pixi")))
    client = "forgeline" if any(meta.glob("forgeline-receipt-*")) else "conda"
    specs: dict[str, str] = {}
    channels: list[str] = []
    for key, value in re.findall(r"(?m)^# ?(cmd|\w+ specs): *(.*)", _read(meta / "history")):
        if key == "cmd":
            client = _client(value) or client
            channels += re.findall(r"(?<!\S)(?:-c|--channel)[ =]+(\S+)", value)
        elif key in ("remove specs", "uninstall specs"):
            specs = {name: spec for name, spec in specs.items() if name not in map(spec_name, _specs(value))}
        else:
            specs |= {spec_name(spec): spec for spec in _specs(value)}
    pins = (line.partition("#")[0].strip() for line in _read(meta / "pinned").splitlines())
    return History(client=client, specs=specs, pins=tuple(filter(None, pins)), channels=tuple(channels))


def _client(command: str) -> str | None:
    """The program may be `bin/conda`, `bin/conda-env` or `conda/__main__.py`."""
    program = PurePath(command.partition(" ")[0])
    name = program.parent.name if program.stem == "__main__" else program.stem
    return next((client for client in _CLIENTS if re.match(rf"{client}\b", name)), None)


def _specs(text: str) -> list[str]:
    with suppress(ValueError, SyntaxError, TypeError):
        return [spec for spec in ast.literal_eval(text) if isinstance(spec, str)]
    return []


def _pixi_history(marker: Mapping[str, Any]) -> History:
    manifest = Path(marker["manifest_path"])
    root = toml_files.parse(manifest.read_text(encoding="utf-8"), manifest)
    root = root["tool"]["pixi"] if manifest.name == "pyproject.toml" else root
    environment = root.get("environments", {}).get(marker["environment_name"], [])
    features = environment.get("features", []) if isinstance(environment, dict) else environment
    own = [root.get("feature", {}).get(name, {}) for name in features]
    channels = (c for t in (*own, root.get("workspace") or root["project"]) for c in t.get("channels", ()))
    return History(
        client="pixi",
        specs={spec_name(spec): spec for table in (root, *own) for spec in _pixi_specs(table)},
        channels=tuple(c["channel"] if isinstance(c, dict) else c for c in channels),
        manifest=str(manifest),
        feature=features[0] if features else "",
    )


def _pixi_specs(table: Mapping[str, Any]) -> Iterator[str]:
    for name, value in table.get("dependencies", {}).items():
        fields = value if isinstance(value, dict) else {"version": value}
        version, build = fields.get("version", "*"), fields.get("build", "*")
        yield f"{name} {version.replace(' ', '')} {build}".removesuffix(" *").removesuffix(" *")


def _read(path: Path) -> str:
    return path.read_text(encoding="utf-8", errors="replace") if path.is_file() else ""

"""Decide which migration files apply to a feedstock, and find one by its name."""

import logging
from dataclasses import dataclass
from pathlib import Path

import yaml

from forgeline.builders import tools
from forgeline.errors import InputError
from forgeline.util import files
from forgeline.util.text import did_you_mean
from forgeline.util.yaml_files import compose, fields_of, line_of

FOLDER = ".ci_support/migrations"
GLOBAL_FOLDER = "share/conda-forge/migrations"
"""Beside the global pins."""

_log = logging.getLogger(__name__)


@dataclass(frozen=True, kw_only=True)
class Migration:
    path: Path
    timestamp: float | None
    number: str
    use_local: bool

    @classmethod
    def read(cls, path: Path) -> "Migration":
        root = compose(files.read_text(path), path)
        if not isinstance(root, yaml.MappingNode):
            fix = "A migration has `__migrator`, `migrator_ts` and the pins that it moves."
            raise InputError("is not a migration", file=files.display_path(path), fix=fix)
        fields = fields_of(root)
        migrator = {key: str(node.value) for key, node in fields_of(fields.get("__migrator", root)).items()}
        try:
            timestamp = float(fields["migrator_ts"].value) if "migrator_ts" in fields else None
        except (TypeError, ValueError):
            line, fix = line_of(fields["migrator_ts"]), "Write the time in seconds since 1970."
            raise InputError(
                "migrator_ts is not a number", file=files.display_path(path), line=line, fix=fix
            ) from None
        return cls(
            path=path,
            timestamp=timestamp,
            number=migrator.get("migration_number", "1"),
            use_local=migrator.get("use_local", "").lower() == "true",
        )


def global_folder() -> Path:
    return tools.global_pins().parent / GLOBAL_FOLDER


def in_feedstock(root: Path) -> list[Migration]:
    return [Migration.read(path) for path in sorted((root / FOLDER).glob("*.yaml"))]


def newer_than_global_pins(migrations: list[Migration]) -> list[Migration]:
    """The migrations that began after our locked global pins. conda-smithy always has today's pins."""
    known = [Migration.read(path).timestamp for path in global_folder().glob("*.yaml")] if migrations else []
    latest = max(filter(None, known), default=None)
    return [one for one in migrations if latest and one.timestamp and one.timestamp > latest]


def in_effect(root: Path) -> list[Path]:
    """As in conda-smithy, the global pins' copy is preferred, and one that they lack is finished."""
    migrations = in_feedstock(root)
    newer, paths = newer_than_global_pins(migrations), []
    for one in migrations:
        path = global_folder() / one.path.name
        upstream = Migration.read(path) if path.is_file() else None
        if one.use_local or one.timestamp is None or one in newer or not global_folder().is_dir():
            paths.append(one.path)
        elif upstream and upstream.timestamp == one.timestamp:
            paths.append(upstream.path if upstream.number == one.number else one.path)
        else:
            _log.debug("The migration %s is finished, and part of the global pins", one.path.name)
    return paths


def find(given: str) -> Path:
    """A path, or the name of a migration in the global pins."""
    if Path(given).is_file():
        return Migration.read(Path(given).absolute()).path
    known = {path.stem: path for path in sorted(global_folder().glob("*.yaml"))}
    if (name := given.removesuffix(".yaml")) not in known:
        fix = f"{did_you_mean(name, known)}Give a file, or one of: {', '.join(known)}."
        raise InputError("is neither a file nor a migration in the global pins", file=given, fix=fix)
    return known[name]

"""The options that shape a matrix, such as `-m`, `-c` and `--platform`."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from forgeline.errors import InputError
from forgeline.model.recipes import RECIPE_FILES, BuilderName
from forgeline.platforms import current_platform, validate_platform

ALL_PLATFORMS = "all"


@dataclass(frozen=True, init=False)
class MatrixOptions:
    """The options that shape a matrix. Those that take several values also accept a single one."""

    variant_files: tuple[Path, ...]
    """Layered over the feedstock's own, the later winning."""
    channels: tuple[str, ...]
    """Searched before the pins' `channel_sources`; where there are none, in place of conda-forge."""
    platform: str
    """By default this machine's. `matrix`, `check` and `diff` also take `all`."""
    build_platform: str | None
    """By default as conda-forge.yml says; see `cross_builds` for the rest. A build takes this machine's."""
    builder: BuilderName | None
    pinning: bool
    """Start from conda-forge's global pins, and ignore .ci_support but for its migrations."""
    migrations: tuple[str, ...]
    """Further migrations, as paths or as names in the global pins. They imply `pinning`."""

    def __init__(
        self,
        *,
        variant_files: Path | str | Iterable[Path | str] = (),
        channels: Path | str | Iterable[Path | str] = (),
        platform: str | None = None,
        build_platform: str | None = None,
        builder: BuilderName | None = None,
        pinning: bool = False,
        migrations: Path | str | Iterable[Path | str] = (),
    ) -> None:
        for given in filter(None, (platform != ALL_PLATFORMS and platform, build_platform)):
            validate_platform(str(given))
        if builder not in (None, *RECIPE_FILES):
            raise InputError(f"{builder} is not a builder", fix=f"Name {' or '.join(RECIPE_FILES)}.")
        migrations = one_or_many(migrations)
        vars(self).update(
            variant_files=tuple(map(Path, one_or_many(variant_files))),
            channels=as_channels(channels),
            platform=platform or current_platform(),
            build_platform=build_platform,
            builder=builder,
            pinning=pinning or bool(migrations),
            migrations=migrations,
        )


def as_arguments(options: MatrixOptions) -> list[str]:
    """The command-line arguments that give these options."""
    given = [
        *(("-m", str(file)) for file in options.variant_files),
        *(("-c", channel) for channel in options.channels),
        ("--platform", options.platform) if options.platform != current_platform() else (),
        ("--builder", options.builder) if options.builder else (),
        *(("--migration", migration) for migration in options.migrations),
        ("--pinning",) if options.pinning else (),
    ]
    return [word for option in given for word in option]


def one_or_many(given: Path | str | Iterable[Path | str]) -> tuple[str, ...]:
    """Accept one value or several."""
    return tuple(map(str, [given] if isinstance(given, str | Path) else given))


def as_channels(given: Path | str | Iterable[Path | str]) -> tuple[str, ...]:
    """A `Path` is always a folder, even if its text could be a channel's name."""
    channels = [given] if isinstance(given, str | Path) else given
    return tuple(str(channel.absolute()) if isinstance(channel, Path) else channel for channel in channels)

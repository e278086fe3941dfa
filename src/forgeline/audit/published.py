"""`audit SPEC`: find and download the published builds that a match spec names."""

import re
from collections.abc import Iterable, Sequence
from pathlib import Path

from forgeline.conda import downloads
from forgeline.conda.match_specs import parse_spec
from forgeline.conda.solver import Solver
from forgeline.errors import InputError, UnavailableError
from forgeline.model.records import PACKAGE_SUFFIXES, PackageRecord
from forgeline.model.specs import spec_name
from forgeline.platforms import PLATFORMS, current_platform
from forgeline.util.text import did_you_mean, format_size, plural

MAX_DOWNLOAD_BYTES = 8 * 10**9

_FILE_NAME = re.compile(r".*\.(so(\.[\d.]+)?|a|o|fatbin|cubin|ptx)")


def locate_inputs(inputs: Iterable[Path | str], channels: Sequence[str], solver: Solver) -> list[Path]:
    """Paths stay as they are. A match spec becomes the paths of its downloaded builds."""
    paths = []
    for given in inputs:
        if isinstance(given, str) and _is_spec(given):
            paths += [downloads.download(r, worker=solver.worker) for r in _builds(given, channels, solver)]
        else:
            paths.append(Path(given))
    return paths


def _is_spec(text: str) -> bool:
    is_path = "/" in text.rpartition("::")[2] or text.endswith(PACKAGE_SUFFIXES) or _FILE_NAME.fullmatch(text)
    return (
        bool(spec_name(text)) and not is_path and not text.startswith((".", "~")) and not Path(text).exists()
    )


def _builds(spec: str, channels: Sequence[str], solver: Solver) -> list[PackageRecord]:
    """Every match in the first channel that has one. A spec with no version means the newest version."""
    channel, _, requirement = spec.rpartition("::")
    platform = current_platform()
    if channel.rpartition("/")[2] in PLATFORMS:
        channel, _, platform = channel.rpartition("/")
    channels = [channel] if channel else channels
    near_path = did_you_mean(spec, (path.name for path in Path().iterdir()), cutoff=0.8)
    try:
        found = solver.search([requirement], channels, platform)
    except UnavailableError as error:
        message = f"does not exist, and cannot be looked up as a package: {error.message}"
        raise (InputError if near_path else UnavailableError)(
            message, file=spec, fix=near_path + error.fix
        ) from error
    if not found:
        near = near_path or did_you_mean(spec_name(spec), solver.names(channels, platform), cutoff=0.85)
        fix = f"{near}Give a path, or a match spec and its channel with -c."
        raise InputError(f"does not exist, and matches no package for {platform}", file=spec, fix=fix)
    # A build may be there in both package formats.
    builds = list({str(r): r for r in reversed(found) if r.channel == found[0].channel}.values())[::-1]
    if parse_spec(requirement).version == "*":
        ranks = solver.version_ranks({record.version for record in builds})
        builds = [record for record in builds if ranks[record.version] == max(ranks.values())]
    if (size := sum(record.size for record in builds)) > MAX_DOWNLOAD_BYTES:
        best, limit = builds[0], format_size(MAX_DOWNLOAD_BYTES)
        raise InputError(
            f"{spec} matches {plural(len(builds), 'build')} of {format_size(size)}; the limit is {limit}",
            fix=f"Name a version and a build, as in '{best.name} {best.version} {best.build}'.",
        )
    return builds

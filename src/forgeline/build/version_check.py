"""Compare a recipe's version with the one that its project states."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from forgeline.build.package_info import packaged_files
from forgeline.builders.runner import project_versions
from forgeline.builders.runner.project_versions import StatedVersion
from forgeline.feedstock import Variant
from forgeline.findings import Finding
from forgeline.rules.build import VERSION_MISMATCH

_DISTRIBUTION = re.compile(r"site-packages/([\w.]+)-([^/-]+)\.dist-info/METADATA$")


def findings(variant: Variant, packages: Iterable[Path], folder: Path) -> Iterator[Finding]:
    """A project counts if it is the source itself or is named like an output: others may be bundled ones."""
    names = [_letters(output.name) for output in variant.outputs]
    versions = sorted({output.version for output in variant.outputs})
    stated = [one for package in packages for one in _python_versions(package)]
    stated += project_versions.read(folder)
    own = [one for one in stated if _numbers(one.version) and (one.is_top or _letters(one.project) in names)]
    if own and not any(_agree(one.version, version) for one in own for version in versions):
        name, version, _ = own[0]
        message = f"the project {name} has version {version}, but the recipe says {', '.join(versions)}"
        yield VERSION_MISMATCH.finding(message)


def _python_versions(package: Path) -> Iterator[StatedVersion]:
    found = [match for entry in packaged_files(package) if (match := _DISTRIBUTION.search(entry["_path"]))]
    return (StatedVersion(match[1], match[2], is_top=len(found) == 1) for match in found)


def _agree(first: str, second: str) -> bool:
    """1.2 agrees with 1.2.3 and with 1.2.0rc1, since CMake has only numbers and projects leave some out."""
    return all(a == b for a, b in zip(_numbers(first), _numbers(second), strict=False))


def _numbers(version: str) -> list[int]:
    release = re.match(r"v?(\d{1,18}(?:\.\d{1,18})*)", version)
    return [int(part) for part in release[1].split(".")] if release else []


def _letters(name: str) -> str:
    return re.sub(r"^lib|[^a-z0-9]", "", name.lower())

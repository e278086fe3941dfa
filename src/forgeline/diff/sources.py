"""Compare the sources of two variants: addresses, checksums and patches."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from forgeline.check.positions import TextPositions
from forgeline.conda.credentials import without_credentials
from forgeline.diff.lines import changed_lines
from forgeline.feedstock import Variant
from forgeline.feedstock.compare import Change
from forgeline.feedstock.sources import ADDRESSES, CHECKSUMS, distinct_sources, revision_of, target_folder
from forgeline.findings import Finding
from forgeline.rules.diff import CHECKSUM_CHANGED, CHECKSUM_KEPT


@dataclass(frozen=True, kw_only=True)
class _Source:
    address: str = ""
    checksum: str = ""
    """With its algorithm before it. For a repository, its revision."""
    patches: tuple[str, ...] = ()


def source_changes(old: Variant, new: Variant) -> Iterator[Change]:
    for name, before, after in _pairs(old, new):
        sides = {
            "source": ([before.address], [after.address]),
            "checksum": ([before.checksum], [after.checksum]),
            "patches": (before.patches, after.patches),
        }
        for section, (was, now) in sides.items():
            if lines := changed_lines(was, now):
                yield Change(
                    package=new.recipe.name,
                    section=section,
                    name=name,
                    before=lines[0],
                    after=lines[1],
                    variants=(new.id,),
                )


def checksum_findings(old: Variant, new: Variant) -> Iterator[Finding]:
    versions = [{output.version for output in side.outputs} for side in (old, new)]
    for index, (_, before, after) in enumerate(_pairs(old, new)):
        kinds, (_, _, value) = (
            [s.checksum.partition(" ")[0] for s in (before, after)],
            after.checksum.partition(" "),
        )
        if not before.address or not value or kinds[0] != kinds[1]:
            continue
        is_moved, is_same_version = before.address != after.address, versions[0] == versions[1]
        # A further source at another address is most likely a bundled library, with versions of its own.
        if before.checksum != after.checksum and is_same_version and (index == 0 or not is_moved):
            finding = CHECKSUM_CHANGED.finding(
                f"the version is still {min(versions[1])}, and {after.address} has another {kinds[1]}"
            )
        elif before.checksum == after.checksum and is_moved and not is_same_version and kinds[1] in CHECKSUMS:
            finding = CHECKSUM_KEPT.finding(f"{after.address} has the {kinds[1]} of {before.address}")
        else:
            continue
        yield TextPositions(new.recipe.file).find(text=re.escape(value)).attach(finding, new)


def _pairs(old: Variant, new: Variant) -> Iterator[tuple[str, _Source, _Source]]:
    before, after = _sources(old), _sources(new)
    for name in after | before:
        yield name, before.get(name, _Source()), after.get(name, _Source())


def _sources(variant: Variant) -> dict[str, _Source]:
    """By the folder that each is unpacked into, with a number from the second on."""
    found, seen = {}, Counter[str]()
    for entry in distinct_sources(variant):
        folder = target_folder(entry)
        seen[folder] += 1
        found[f"{folder} #{seen[folder]}".strip() if seen[folder] > 1 else folder] = _source(entry)
    return found


def _source(entry: Mapping[str, Any]) -> _Source:
    address = next((entry[key] for key in ADDRESSES if entry.get(key)), "")
    checksum = next((f"{name} {entry[name]}" for name in CHECKSUMS if entry.get(name)), "")
    is_git = entry.get("git") or entry.get("git_url")
    return _Source(
        address="\n".join(
            without_credentials(str(one)) for one in (address if isinstance(address, list) else [address])
        ),
        checksum=f"revision {revision_of(entry).rpartition('refs/tags/')[2]}" if is_git else checksum,
        patches=tuple(map(str, filter(None, entry.get("patches") or ()))),
    )

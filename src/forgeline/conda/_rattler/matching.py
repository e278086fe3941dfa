"""Parse and match specs, order versions, and detect virtual packages."""

import re
from collections.abc import Sequence
from functools import cache

from rattler import MatchSpec, Version, VersionSpec, VirtualPackage, VirtualPackageOverrides, exceptions

from forgeline import cuda
from forgeline.conda._rattler.session import Session, describe_error, to_package_record
from forgeline.conda.credentials import redact
from forgeline.errors import InputError
from forgeline.model import specs
from forgeline.model.records import PackageRecord

_VERSION = re.compile(r"(?<![\w.+])(?:\d+!)?(?P<major>\d+)(?:\.(?P<minor>\d+))?(?:[.+]?[^\W_]|_(?=\w))*")
_SPELLING_FIX = "Write names and versions as conda does, such as `my-lib` and `1.2.0`."


@cache
def to_match_spec(text: str) -> MatchSpec:
    try:
        return MatchSpec(text)
    except exceptions.InvalidMatchSpecError as error:
        fix = "Write NAME [VERSION [BUILD]], as in `zlib`, `zlib >=1.3` or `mylib * cuda*`."
        raise InputError(
            f"{redact(text)!r} is not a valid match spec: {describe_error(error)}", fix=fix
        ) from None


async def parse_spec(session: Session, text: str) -> specs.MatchSpec | None:
    """None for an invalid spec."""
    try:
        spec = MatchSpec(text)
    except exceptions.InvalidMatchSpecError:
        return None
    name, version, build = spec.name.normalized, spec.version or "*", spec.build or "*"
    # py-rattler does not expose a range's bounds. But a range starts at one of the versions that it names,
    # or just above one, so it is enough to try those.
    admits = VersionSpec(version).matches
    starts = [
        cuda.Version(int(found["major"]), int(found["minor"] or 0))
        for found in _VERSION.finditer(version)
        if admits(Version(found[0])) or admits(Version(f"{found[0]}.0.0.0.0.1"))
    ]
    majors = {*(start.major for start in starts), *(n for n in specs.MAJORS if admits(Version(str(n))))}
    return specs.MatchSpec(
        name=name,
        version=version,
        build=build,
        lower_bound=None if admits(Version("0.dev0")) else min(starts, default=None),
        majors=frozenset(majors.intersection(specs.MAJORS)),
        is_plain=not any(
            (spec.channel, spec.subdir, spec.build_number, spec.extras, spec.condition, spec.md5, spec.sha256)
        ),
    )


async def matches(session: Session, pairs: Sequence[tuple[str, PackageRecord]]) -> list[bool]:
    try:
        packages = {record: to_package_record(record) for record in {record for _, record in pairs}}
    except (exceptions.InvalidVersionError, exceptions.InvalidPackageNameError) as error:
        raise InputError(describe_error(error), fix=_SPELLING_FIX) from None
    return [to_match_spec(spec).matches(packages[record]) for spec, record in pairs]


async def version_ranks(session: Session, texts: Sequence[str]) -> dict[str, int]:
    try:
        versions = {text: Version(text) for text in texts}
    except exceptions.InvalidVersionError as error:
        raise InputError(describe_error(error), fix=_SPELLING_FIX) from None
    ranks: dict[str, int] = {}
    rank, previous = -1, None
    for text in sorted(versions, key=versions.__getitem__):
        rank += previous is None or previous < versions[text]
        ranks[text], previous = rank, versions[text]
    return ranks


async def detected_virtual_packages(session: Session) -> tuple[str, ...]:
    found = (package.into_generic() for package in VirtualPackage.detect(VirtualPackageOverrides.from_env()))
    return tuple(f"{p.name.normalized}={p.version}={p.build_string or 0}" for p in found)

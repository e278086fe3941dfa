"""Match specs, versions and virtual packages."""

from collections.abc import Sequence
from functools import cache

from rattler import MatchSpec, Version, VirtualPackage, VirtualPackageOverrides, exceptions

from forgeline.conda._rattler.session import Session, cause, to_package_record
from forgeline.conda.credentials import redact
from forgeline.errors import InputError
from forgeline.model.records import PackageRecord

_RESPELL = "Write names and versions as conda does, such as `my-lib` and `1.2.0`."


@cache
def parsed(text: str) -> MatchSpec:
    try:
        return MatchSpec(text)
    except exceptions.InvalidMatchSpecError as error:
        fix = "Write NAME [VERSION [BUILD]], as in `zlib`, `zlib >=1.3` or `mylib * cuda*`."
        raise InputError(f"{redact(text)!r} is not a valid match spec: {cause(error)}", fix=fix) from None


async def matches(session: Session, pairs: Sequence[tuple[str, PackageRecord]]) -> list[bool]:
    try:
        packages = {record: to_package_record(record) for record in {record for _, record in pairs}}
    except (exceptions.InvalidVersionError, exceptions.InvalidPackageNameError) as error:
        raise InputError(cause(error), fix=_RESPELL) from None
    return [parsed(spec).matches(packages[record]) for spec, record in pairs]


async def version_ranks(session: Session, texts: Sequence[str]) -> dict[str, int]:
    try:
        versions = {text: Version(text) for text in texts}
    except exceptions.InvalidVersionError as error:
        raise InputError(cause(error), fix=_RESPELL) from None
    ranks: dict[str, int] = {}
    rank, previous = -1, None
    for text in sorted(versions, key=versions.__getitem__):
        rank += previous is None or previous < versions[text]
        ranks[text], previous = rank, versions[text]
    return ranks


async def detected_virtual_packages(session: Session) -> tuple[str, ...]:
    found = (package.into_generic() for package in VirtualPackage.detect(VirtualPackageOverrides.from_env()))
    return tuple(f"{p.name.normalized}={p.version}={p.build_string or 0}" for p in found)

"""The addresses of a lock's channels, which other tools need."""

from collections.abc import Sequence

from forgeline.envs.lock_policy import UsableLock
from forgeline.model.records import PackageRecord


def channel_urls(usable: UsableLock, records: Sequence[PackageRecord]) -> list[str]:
    addresses = {record.channel: record.url.rsplit("/", 2)[0] for record in records}
    return [
        addresses[name] for name in dict.fromkeys([*usable.lock.channels, *addresses]) if name in addresses
    ]

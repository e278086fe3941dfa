"""Link packages into a prefix, from the package cache that rattler-build shares."""

from collections.abc import Sequence
from pathlib import Path

import rattler
from rattler import exceptions

from forgeline.conda import package_cache
from forgeline.conda._rattler.session import Session, describe_error, locate, to_rattler, with_public_url
from forgeline.conda.downloads import local_path, verify_hash
from forgeline.conda.progress import Transfer
from forgeline.errors import UnavailableError
from forgeline.model.records import PackageRecord
from forgeline.util.text import format_size, plural

_FIX = (
    "Check the network and the free disk space, then run the command again. A channel that is not at the "
    "usual address needs -c with its URL or folder, or an entry under custom_channels in .condarc."
)


async def install(
    session: Session,
    records: Sequence[PackageRecord],
    channels: Sequence[str],
    prefix: Path,
    *,
    link_scripts: bool,
) -> None:
    located = await locate(session, records, channels)
    for record in located:
        if path := local_path(record):
            verify_hash(record, path)  # rattler checks the hashes of downloads only
    absent = [record for record in located if not package_cache.keep_if_intact(record)]
    if downloads := [record for record in absent if not local_path(record)]:
        if session.condarc.offline:
            message = f"the cache lacks {len(downloads)} of the packages, such as {downloads[0].file_name}"
            raise UnavailableError(message, fix="Run the command once with the network.")
        size = sum(record.size for record in downloads)
        session.transfer = Transfer(plural(len(downloads), "package"), size)
        session.progress(f"Downloading {session.transfer.what} ({format_size(size)})")
    subdir = next((record.subdir for record in located if record.subdir != "noarch"), None)
    try:
        await rattler.install(
            [to_rattler(with_public_url(session, record)) for record in located],
            prefix,
            cache_dir=package_cache.folder(),
            execute_link_scripts=link_scripts,
            platform=rattler.Platform(subdir) if subdir else None,
            show_progress=False,
            client=session.client,
        )
    except (exceptions.InstallerError, exceptions.IoError, exceptions.TransactionError) as error:
        raise UnavailableError(
            f"cannot be installed: {describe_error(error)}", file=prefix, fix=_FIX
        ) from None

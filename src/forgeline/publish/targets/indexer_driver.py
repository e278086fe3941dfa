"""Index one subdir: `python indexer_driver.py CHANNEL SUBDIR`. It runs in the indexer's own environment."""

import asyncio
import os
import sys
from pathlib import Path
from typing import Any

from rattler import Platform
from rattler.index import index_fs, index_s3


async def _index(channel: str, subdir: Any) -> None:
    options: dict[str, Any] = {"target_platform": Platform(subdir), "write_zst": True, "write_shards": True}
    if channel.startswith("s3://"):  # it reads each new package into memory
        await index_s3(channel, _credentials(), max_parallel=2, **options)
    else:
        await index_fs(Path(channel), **options)


def _credentials() -> Any:
    """The variables are named after the fields of `S3Credentials`, which py-rattler 0.25 takes as a dict."""
    return {name[3:].lower(): value for name, value in os.environ.items() if name.startswith("S3_")} or None


if __name__ == "__main__":
    try:
        asyncio.run(_index(*sys.argv[1:]))
    except Exception as error:  # rattler's errors have no common base
        os.write(2, f"{error}\n".encode())
        os._exit(1)
    os._exit(0)  # py-rattler can crash an interpreter that exits in the ordinary way

"""Upload files: `python s3_driver.py CHANNEL SUBDIR/FILE...`. It runs in the indexer's own environment."""

import os
import sys
from pathlib import Path

import botocore.session
from botocore.config import Config


def _upload(channel: str, *paths: str) -> None:
    bucket, *prefix = channel.removeprefix("s3://").rstrip("/").split("/")
    is_path_style = os.environ.get("S3_ADDRESSING_STYLE") == "path"
    client = botocore.session.get_session().create_client(
        "s3",
        endpoint_url=os.environ.get("S3_ENDPOINT_URL"),
        region_name=os.environ.get("S3_REGION"),
        aws_access_key_id=os.environ.get("S3_ACCESS_KEY_ID"),
        aws_secret_access_key=os.environ.get("S3_SECRET_ACCESS_KEY"),
        aws_session_token=os.environ.get("S3_SESSION_TOKEN"),
        config=Config(
            s3={"addressing_style": "path" if is_path_style else "auto"},
            request_checksum_calculation="when_required",  # not every server knows the newer ones
        ),
    )
    for path in map(Path, paths):
        client.put_object(Bucket=bucket, Key="/".join([*prefix, *path.parts[-2:]]), Body=path.read_bytes())


if __name__ == "__main__":
    try:
        _upload(*sys.argv[1:])
    except Exception as error:  # botocore's errors have no common base
        sys.exit(str(error))

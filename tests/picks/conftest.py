import pytest

from support.binaries import cc as cc
from support.gpu_libraries import partly_for_volta as partly_for_volta
from support.gpu_libraries import zstd_compressed as zstd_compressed
from support.published import publish


@pytest.fixture
def picks(forgeline, tmp_path):
    """Publish builds in a channel of their own, and run `picks` on it."""

    def call(builds, *argv, format="json"):
        channel = publish(tmp_path / "channel", *builds)
        return forgeline("picks", "-c", channel, "--override-channels", f"--format={format}", *argv)

    return call

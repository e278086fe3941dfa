"""Write the commands that a project's README gives its users."""

import shlex
from collections import Counter
from collections.abc import Iterator, Sequence

from forgeline.audit.toolkit import pinned_toolkit
from forgeline.conda.credentials import without_credentials
from forgeline.conda.match_specs import lower_bound_on
from forgeline.model.flavors import needs_driver
from forgeline.model.solutions import DEFAULT_CHANNELS
from forgeline.publish.release import Release


def install_lines(release: Release, channels: Sequence[str]) -> Iterator[str]:
    """For the package that has the most builds; of several, the one with the shortest name."""
    counts = Counter(package.record.name for package in release.packages)
    with_files = {package.record.name for package in release.packages if package.contents.files}
    name = min(counts, key=lambda name: (-counts[name], name not in with_files, len(name)))
    channels = list(map(without_credentials, channels))
    conda = shlex.join(
        ["conda", "install", *(word for channel in channels for word in ("-c", channel)), name]
    )
    yield conda + "  # needs boto3; --channel-url gives a web address" * channels[0].startswith("s3:")
    if own := [channel for channel in channels if channel not in DEFAULT_CHANNELS]:
        yield shlex.join(["pixi", "workspace", "channel", "add", "--prepend", *own])
    on_gpu = [package.record for package in release.packages if needs_driver(package.record.depends)]
    floors = [lower_bound_on(record, "__cuda") for record in on_gpu]
    floors += [toolkit.min_driver_cuda for toolkit in map(pinned_toolkit, on_gpu) if toolkit]
    if on_gpu:  # pixi solves for the machines that a workspace declares, not for the one it runs on
        cuda = max(filter(None, floors), default="12")
        yield f"pixi workspace system-requirements add cuda {cuda}  # for a GPU, as nvidia-smi shows it"
    yield shlex.join(["pixi", "add", name])

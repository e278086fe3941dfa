"""How another machine can install this very forgeline."""

import json
from dataclasses import dataclass
from importlib import metadata

from forgeline import __version__


@dataclass(frozen=True, kw_only=True)
class Requirement:
    text: str
    """As pip takes it."""
    is_published: bool
    """Whether this forgeline came from there, so that it is known to be there."""


def own_requirement() -> Requirement:
    """By its commit if it was installed from a git address, or else by its version."""
    by_version = f"forgeline=={__version__}"
    try:
        # An installer writes this file for all that it does not get from an index (PEP 610).
        direct_url = metadata.distribution("forgeline").read_text("direct_url.json")
    except metadata.PackageNotFoundError:  # run from a checkout
        return Requirement(text=by_version, is_published=False)
    match json.loads(direct_url or "null"):
        case {"url": str(url), "vcs_info": {"vcs": "git", "commit_id": commit}} if url.startswith("https://"):
            return Requirement(text=f"forgeline @ git+{url}@{commit}", is_published=True)
    return Requirement(text=by_version, is_published=direct_url is None)

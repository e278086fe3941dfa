"""Run uv, with the indexes that the environment file and pip's own configuration name."""

import configparser
import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from forgeline.builders import tools
from forgeline.conda.credentials import redact
from forgeline.errors import InputError, UnavailableError
from forgeline.util import process
from forgeline.util.cache import cache_dir

_OUTAGE = re.compile(
    r"error sending request|Request failed after|server error|Network connectivity is disabled|No space left"
)
_SETTINGS = {
    "index-url": ("UV_INDEX_URL", " "),
    "extra-index-url": ("UV_EXTRA_INDEX_URL", " "),
    "find-links": ("UV_FIND_LINKS", ","),
    "trusted-host": ("UV_INSECURE_HOST", " "),
    "cert": ("SSL_CERT_FILE", " "),
}


class UvError(Exception):
    """uv could not resolve or install. Callers turn it into a finding or a `ForgelineError`."""


def run(
    arguments: process.Argv, index_options: Sequence[str], *, cwd: Path, offline: bool, stdin: str
) -> str:
    """Run `uv pip` and return its output. Like pip, it takes the best version from all the indexes."""
    variables = {
        **dict(_from_pips_configuration()),
        "UV_INDEX_STRATEGY": "unsafe-best-match",
        **tools.environment("uv"),
        "UV_CACHE_DIR": str(cache_dir("uv", "cache")),
        "UV_PYTHON_DOWNLOADS": "never",
        "NO_COLOR": "1",
        "COLUMNS": "10000",
    }
    options = [*map(os.path.expandvars, index_options), *["--offline"] * offline, "--system-certs", "--quiet"]
    done = process.run(
        [tools.executable("uv"), "pip", *arguments, *options], cwd=cwd, env=variables, stdin=stdin
    )
    if not done.status:
        return done.stdout
    lines = (re.sub(r"^\W*(error: |Caused by: )?", "", line) for line in redact(done.stderr).splitlines())
    cause = "\n".join([line for line in lines if line.strip()][:14])
    if _OUTAGE.search(cause):
        fix = (
            "Run this once with the network."
            if offline
            else "Check the network and the index, then try again."
        )
        raise UnavailableError(f"uv failed: {cause}", fix=fix)
    raise UvError(cause)


def _from_pips_configuration() -> Iterator[tuple[str, str]]:
    """pip's index settings as environment variables for uv, which does not read pip's configuration."""
    home, parser = Path.home(), configparser.RawConfigParser(strict=False)
    folders: list[str | Path] = [
        "/etc/xdg/pip",
        "/etc",
        home / ".pip",
        Path(os.environ.get("XDG_CONFIG_HOME") or home / ".config", "pip"),
    ]
    own = os.environ.get("PIP_CONFIG_FILE", "")
    try:
        parser.read(
            [] if own == os.devnull else [*(Path(folder, "pip.conf") for folder in folders), own], "utf-8"
        )
    except (configparser.Error, UnicodeError) as error:
        raise InputError(
            f"pip's configuration cannot be read: {redact(str(error))}", fix="Correct it."
        ) from error
    for key, (variable, separator) in _SETTINGS.items():
        written = parser.get("install", key, fallback="") or parser.get("global", key, fallback="")
        if value := os.environ.get(f"PIP_{key.upper().replace('-', '_')}") or written:
            yield variable, separator.join(value.split())

"""Write a lock as a conda-lock.yml, which micromamba reads too."""

import hashlib
import tomllib
from collections.abc import Iterator, Sequence

import yaml

from forgeline.conda.credentials import without_credentials
from forgeline.envs import uv
from forgeline.envs.exports.channels import channel_urls
from forgeline.envs.lock_policy import UsableLock
from forgeline.envs.pip_resolve import target_options
from forgeline.envs.selection import EnvironmentSelection
from forgeline.errors import InputError, UnavailableError
from forgeline.model import locks
from forgeline.model.records import PackageRecord
from forgeline.model.specs import spec_name


def document(usable: UsableLock, records: Sequence[PackageRecord], pip: Sequence[object]) -> str:
    lock = usable.lock
    if lacking := [record.file_name for record in records if not record.md5]:
        message = f"conda-lock needs an MD5 hash, and the channel of {lacking[0]} lists none"
        raise InputError(message, fix="Export `--to explicit` instead.")
    metadata = {
        "content_hash": {lock.platform: hashlib.sha256(locks.dumps(lock).encode()).hexdigest()},
        "channels": [{"url": url, "used_env_vars": []} for url in channel_urls(usable, records)],
        "platforms": [lock.platform],
        "sources": [usable.location.lock_file.name],  # micromamba refuses an empty list
    }
    packages = [
        {
            "name": record.name,
            "version": record.version,
            "manager": "conda",
            "platform": lock.platform,
            "dependencies": {
                spec_name(spec): spec[len(spec_name(spec)) :].strip() for spec in record.depends
            },
            "url": record.url,
            "hash": {"md5": record.md5, "sha256": record.sha256},
            "category": "main",
            "optional": False,
        }
        for record in records
    ]
    return yaml.safe_dump({"version": 1, "metadata": metadata, "package": [*packages, *pip]}, sort_keys=False)


def pip_entries(
    usable: UsableLock, target: EnvironmentSelection, *, offline: bool
) -> Iterator[dict[str, object]]:
    """conda-lock needs the URL of one file of each package, so the index is asked for it."""
    lock, packages = usable.lock, usable.lock.pip_packages
    if local := [
        package for package in packages if package.source and not (package.name and "://" in package.source)
    ]:
        raise InputError(
            f"conda-lock cannot install `{local[0]}`", fix="Export `--to environment.yml` instead."
        )
    if not packages:
        return
    command = [
        "compile",
        "-",
        "--no-deps",
        "--format",
        "pylock.toml",
        *target_options(lock.packages, lock.platform),
    ]
    try:
        text = uv.run(
            command,
            target.index_options(),
            cwd=usable.location.root,
            offline=offline,
            stdin="\n".join(map(str, packages)),
        )
    except uv.UvError as error:
        raise UnavailableError(
            f"the index lacks a locked package\n{error}", fix="Run `env lock --update`."
        ) from None
    found = {entry["name"]: entry for entry in tomllib.loads(text)["packages"]}
    for package in packages:
        entry = found[package.name]
        file = next(iter(entry.get("wheels", ())), None) or entry.get("sdist") or {}
        url = package.source or file.get("url") or (usable.location.root / file["path"]).resolve().as_uri()
        digest = file.get("hashes", {}).get("sha256") or next(iter(package.hashes), url.rpartition("@")[2])
        yield {
            "name": package.name,
            "version": entry.get("version", "0"),
            "manager": "pip",
            "platform": lock.platform,
            "dependencies": {},
            "url": without_credentials(url),
            "hash": {"sha256": digest},
            **({"source": {"type": "url", "url": url}} if package.source else {}),
            "category": "main",
            "optional": False,
        }

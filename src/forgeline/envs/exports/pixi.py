"""Write a lock as a pixi.toml with exact pins."""

import itertools
import json
import re
from collections.abc import Mapping, Sequence

from forgeline.envs.exports.channels import channel_urls
from forgeline.envs.lock_policy import UsableLock
from forgeline.errors import InputError
from forgeline.model.locks import PipPackage
from forgeline.model.records import PackageRecord

_SYSTEM = {"cuda": "__cuda", "libc": "__glibc", "macos": "__osx"}


def manifest(usable: UsableLock, records: Sequence[PackageRecord], index_options: Sequence[str]) -> str:
    lock = usable.lock
    virtual = dict(text.split("=")[:2] for text in lock.virtual_packages if "=" in text)
    tables: dict[str, Mapping[str, object]] = {
        "workspace": {
            "name": usable.location.prefix.name,
            "channels": channel_urls(usable, records),
            "platforms": [lock.platform],
        },
        "system-requirements": {key: virtual[name] for key, name in _SYSTEM.items() if name in virtual},
        "dependencies": {
            record.name: {"version": f"=={record.version}", "build": record.build} for record in records
        },
        "pypi-options": _pypi_options(index_options),
        "pypi-dependencies": dict(map(_pixi_requirement, usable.lock.pip_packages)),
        "activation.env": lock.variables,
    }
    return "\n".join(
        "".join([f"[{title}]\n", *(f"{_toml(key)} = {_toml(value)}\n" for key, value in table.items())])
        for title, table in tables.items()
        if table
    )


def _pypi_options(words: Sequence[str]) -> dict[str, object]:
    def given(*names: str) -> list[str]:
        return [url for option, url in itertools.pairwise(words) if option in names]

    options = {
        "index-url": next(iter(given("-i", "--index-url")), None),
        "extra-index-urls": given("--extra-index-url"),
        "find-links": [{"url" if "://" in link else "path": link} for link in given("-f", "--find-links")],
        "index-strategy": words and "unsafe-best-match",
    }
    return {key: value for key, value in options.items() if value}


def _pixi_requirement(package: PipPackage) -> tuple[str, object]:
    if not package.source:
        return package.name, f"=={package.version}"
    if not package.name:
        fix = "Export `--to environment.yml`, or write it as `NAME @ PATH`."
        raise InputError(f"pixi needs the name of the pip package `{package}`", fix=fix)
    if found := re.fullmatch(r"git\+(.+)@(\w+)(?:#.*subdirectory=([^&]+).*)?", package.source):
        return package.name, {
            "git": found[1],
            "rev": found[2],
            **({"subdirectory": found[3]} if found[3] else {}),
        }
    return package.name, {"url" if "://" in package.source else "path": package.source}


def _toml(value: object) -> str:
    """JSON's strings are TOML's too."""
    if isinstance(value, Mapping):
        return "{ " + ", ".join(f"{key} = {_toml(item)}" for key, item in value.items()) + " }"
    return (
        f"[{', '.join(map(_toml, value))}]"
        if isinstance(value, list)
        else json.dumps(value, ensure_ascii=False)
    )

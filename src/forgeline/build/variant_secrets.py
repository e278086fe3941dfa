"""Gather the secrets that a build or a test has access to."""

import os
import re
from collections.abc import Iterable, Iterator, Mapping

from forgeline.conda import condarc, masking, secret_values
from forgeline.conda.secret_values import Certainty, Secret
from forgeline.feedstock import Variant
from forgeline.feedstock.sources import recipe_sections
from forgeline.util import files


def secrets_around(channels: Iterable[str]) -> tuple[Secret, ...]:
    """Find and mask the secrets of the environment, the credential stores, .condarc and `channels`."""
    settings = condarc.load()
    groups = (channels, settings.channels, *settings.addresses.values(), *settings.multichannels.values())
    addresses = " ".join([settings.alias, *(address for group in groups for address in group)])
    found = [
        *secret_values.in_environment(),
        *secret_values.in_addresses(addresses, "channel"),
        *secret_values.in_addresses(" ".join(settings.proxies.values()), "proxy"),
        *secret_values.in_stores(),
    ]
    masking.remember(found)
    return secret_values.distinct(found)


def secrets_of(variant: Variant) -> tuple[Secret, ...]:
    """Find and mask the secrets that its recipe names, and those of `secrets_around`."""
    written = files.read_text(variant.recipe.file)
    declared = [secret for section in recipe_sections(variant) for secret in _declared(section, written)]
    # The package has to state these, so a variable with such a value is no secret.
    facts = " ".join(f"{output.stem} {output.subdir} {output.requirements}" for output in variant.outputs)
    found = [secret for secret in (*declared, *secrets_around(variant.channels)) if secret.text not in facts]
    masking.remember(found)
    return secret_values.distinct(found)


def _declared(node: object, written: str, key: str = "") -> Iterator[Secret]:
    """Walk a rendered recipe. `written` is its text before rendering."""
    if isinstance(node, Mapping):
        for name, value in node.items():
            if key == "env":
                yield from _assigned(str(name), str(value), written)
            yield from _declared(value, written, str(name))
    elif isinstance(node, list | tuple):
        for item in node:
            yield from _declared(item, written, key)
    elif isinstance(node, str):
        if key == "secrets":
            yield from secret_values.in_variable(node, os.environ.get(node, ""))
        elif key == "script_env" and "=" in node:
            name, _, value = node.partition("=")
            yield from _assigned(name, value, written)
        yield from _in_addresses(node, written)


def _assigned(name: str, value: str, written: str) -> Iterator[Secret]:
    """What a recipe spells out is published with it, whatever its name."""
    if secret_values.is_secret_name(name):
        found = secret_values.in_variable(name, value)
        yield from (secret.at_most(Certainty.LIKELY) if value in written else secret for secret in found)


def _in_addresses(text: str, written: str) -> Iterator[Secret]:
    """`/t/NAME` and `?key=NAME` are also parts of public addresses, unless they come from the environment."""
    if found := list(secret_values.in_addresses(text, "source")):
        read = [value for name in re.findall(r"\w+", written) if (value := os.environ.get(name))]
        for secret in found:
            if any(value == secret.value or ("://" in value and secret.value in value) for value in read):
                yield secret
            elif not re.search(rf"(?i)(/t/|[?&]key=){re.escape(secret.value)}", text):
                yield secret.at_most(Certainty.HIGH)

"""Decide whether a host may supply the symbols that a library's own process leaves undefined.

A plug-in takes symbols from the program that opens it, and the libraries of one package, such as MKL's
layers, take them from each other.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

from forgeline.audit import libraries
from forgeline.audit.load_report import LoadFailure
from forgeline.audit.loader import Loader
from forgeline.audit.providers import Provider
from forgeline.binary import Binary

_BINARY_NAME = re.compile(r"(.*/)?s?bin/[^/]+|(.*/)?libexec/.+|.*\.so(\.[^/]*)?")


@dataclass(frozen=True, kw_only=True)
class UnboundSymbols:
    """The symbols of one file that nothing loaded with it defines. None has a version."""

    provider: Provider
    """The package whose file was being loaded."""
    failure: LoadFailure
    """What to report, with each symbol as its name."""
    symbols: frozenset[str]
    is_plug_in: bool
    has_known_host: bool


def judge_unbound(
    unbound: Sequence[UnboundSymbols], loader: Loader
) -> Iterator[tuple[UnboundSymbols, list[LoadFailure] | None]]:
    """The failures of each file, or None for a plug-in whose host is not in the environment.

    All are judged together, so that the environment's symbols are searched only once.
    """
    if not (left := _without_own_definitions(unbound, loader)):
        return
    definitions: dict[str, list[Binary]] = defaultdict(list)
    wanted = frozenset().union(*(one.symbols for one in left))
    for binary in _binaries(loader, loader.prefix.providers):
        for symbol in loader.defined_among(binary.path, wanted):
            definitions[symbol].append(binary)
    is_all_read = all(p.contents or not _binary_paths(p) for p in loader.prefix.providers)
    for one in left:
        failures = []
        for symbol in sorted(one.symbols):
            if not (found := definitions.get(symbol)):
                failures.append(
                    replace(one.failure, name=symbol, is_fatal=one.failure.is_fatal and is_all_read)
                )
            elif not one.is_plug_in and all(binary.kind != "program" for binary in found):
                failures.append(replace(one.failure, name=symbol, is_fatal=False, library=found[0].path))
        yield one, failures if one.has_known_host or not failures else None


def _without_own_definitions(unbound: Sequence[UnboundSymbols], loader: Loader) -> list[UnboundSymbols]:
    """Drop what the file's own package defines. That spares reading the others, which may mean downloads."""
    owners = [{one.provider, loader.prefix.owner(one.failure.binary.path)} for one in unbound]
    wanted: dict[Provider, set[str]] = defaultdict(set)
    for one, providers in zip(unbound, owners, strict=True):
        for provider in providers:
            wanted[provider] |= one.symbols
    defined = {
        provider: {s for b in _binaries(loader, [provider]) for s in loader.defined_among(b.path, symbols)}
        for provider, symbols in wanted.items()
    }
    left = (
        _narrowed(one, one.symbols.difference(*(defined[provider] for provider in providers)))
        for one, providers in zip(unbound, owners, strict=True)
    )
    return [one for one in left if one.symbols]


def _narrowed(one: UnboundSymbols, left: frozenset[str]) -> UnboundSymbols:
    """A package that defines some of a plug-in's symbols is its host."""
    return replace(one, symbols=left, has_known_host=one.has_known_host or left != one.symbols)


def _binaries(loader: Loader, providers: Iterable[Provider]) -> Iterator[Binary]:
    paths = (path for provider in providers for path in _binary_paths(provider))
    return filter(None, map(loader.prefix.binary, paths))


def _binary_paths(provider: Provider) -> list[str]:
    return [
        path
        for path, file in provider.files.items()
        if file.link is None and _BINARY_NAME.fullmatch(path) and not libraries.is_for_link_time(path)
    ]

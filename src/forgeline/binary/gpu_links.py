"""Work out from their symbols which relocatable units were linked together, and which need which."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import permutations

from forgeline.binary.fatbin import Container
from forgeline.binary.gpu_model import Images
from forgeline.binary.gpu_symbols import GpuSymbolReader, GpuSymbols

_MAX_KINDS = _MAX_OF_A_KIND = 16
_FROM_THE_DRIVER = re.compile(rb"__|cu[dA-Z]|cnp|(?:vprintf|vfprintf|malloc|free)$")


def members_by_link(
    reader: GpuSymbolReader, members: Sequence[Container], links: Sequence[GpuSymbols]
) -> dict[int | None, list[Container]]:
    """The members of each link, by its index. Those of no link are under `None`."""
    if len(links) < 2:
        return {0 if links else None: list(members)} if members else {}
    indexes = [_link_with(reader.of_container(member).functions, links) for member in members]
    if None in indexes:  # a unit of variables, or of functions that LTO inlined, belongs with its user
        linkages = [reader.linkage(member) for member in members]
        known = list(zip(indexes, linkages, strict=True))
        users = {name: index for index, own in known if index is not None for name in own.imports}
        indexes = [
            min((users[name] for name in own.exports if name in users), default=None) if i is None else i
            for i, own in known
        ]
    found: dict[int | None, list[Container]] = defaultdict(list)
    for index, member in zip(indexes, members, strict=True):
        found[index].append(member)
    return found


def uses(
    reader: GpuSymbolReader, kinds: Sequence[Sequence[Container]], *, has_lto_only: bool
) -> Iterator[tuple[Images, Images]]:
    """Which kinds of member need a function or variable of which others. A kind has the same images.

    The symbols of LTO code cannot be read, so what no member defines is taken to be there, with no images.
    """
    if len(kinds) > _MAX_KINDS or (len(kinds) == 1 and not has_lto_only):
        return
    read = [[reader.linkage(member) for member in alike[:_MAX_OF_A_KIND]] for alike in kinds]
    defined = [{name for linkage in alike for name in linkage.exports} for alike in read]
    needed = [
        {name for linkage in alike for name in linkage.imports} - own
        for alike, own in zip(read, defined, strict=True)
    ]
    for user, owner in permutations(range(len(kinds)), 2):
        if needed[user] & defined[owner]:
            yield kinds[user][0].images, kinds[owner][0].images
    complete = sum(linkage.is_complete for alike in read for linkage in alike)
    if has_lto_only and complete == sum(map(len, kinds)):
        for alike, names in zip(kinds, needed, strict=True):
            if not all(map(_FROM_THE_DRIVER.match, names.difference(*defined))):
                yield alike[0].images, frozenset()


def _link_with(functions: frozenset[bytes], links: Sequence[GpuSymbols]) -> int | None:
    """The link that has the most of these functions, or else one that could not be read to its end."""
    scores = [(len(functions & link.functions), not link.is_complete) for link in links]
    return scores.index(max(scores)) if any(map(any, scores)) else None

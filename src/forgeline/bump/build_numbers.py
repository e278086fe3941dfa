"""Reset a recipe's build number, and keep the offsets that rank its variants."""

import re
from collections.abc import Callable, Iterator, Sequence

from forgeline.bump.recipe_text import Entry, RecipeText, Span
from forgeline.model.outputs import Output

RANK_STEP = 100
"""Variants are usually ranked in hundreds. What is left of the lowest number counts the rebuilds."""

_COUNTER = re.compile(r"(?i)_*(base_?)?(build_?)?(base|build|number|num|no|nr|revision|rev|bn)(_?base)?")
_TERM = re.compile(r"(?:^|[(+]|\belse\b)\s*(\d+)(?=\s*(?:$|[)+]|if\b))")


def number_entries(recipe: RecipeText) -> list[Entry]:
    return recipe.find_entries(lambda entry: (entry.parent, entry.key) == ("build", "number"))


def with_reset_number(
    recipe: RecipeText, version: str, render: Callable[[RecipeText], Sequence[Output]]
) -> RecipeText:
    """The text suggests the edits, and the builder's rendering decides which are right.

    One is right if it lowers all the variants of a package alike, and only packages that have `version`.
    """
    outputs = render(recipe)
    rebuilds = min(output.build_number for output in outputs if output.version == version) % RANK_STEP
    entries, accepted = number_entries(recipe), dict[Span, str]()
    counters = list(_counter_edits(entries))
    for edits in counters or _term_edits(entries, rebuilds):
        trial = recipe.edited(accepted | edits)
        if trial != recipe and _is_reset(outputs, render(trial), version):
            accepted |= edits
            if not counters:
                break
    return recipe.edited(accepted)


def _counter_edits(entries: Sequence[Entry]) -> Iterator[dict[Span, str]]:
    """For `number: 3`, or a variable such as `build`. One that has several values, by selector, is ranked."""
    groups: dict[tuple[str, str], list[Span]] = {}
    for entry in entries:
        if (constant := entry.constant) and constant.text.isdecimal() and _COUNTER.fullmatch(entry.key):
            groups.setdefault((entry.parent, entry.key), []).append(constant)
    for spans in groups.values():
        if len(spans) > 1:
            rebuilds = min(int(span.text) for span in spans) % RANK_STEP
            yield {span: str(int(span.text) - rebuilds) for span in spans}
        yield from ({span: "0"} for span in spans)  # as for outputs that each have their own


def _term_edits(entries: Sequence[Entry], rebuilds: int) -> Iterator[dict[Span, str]]:
    """For `3 + 100 * rank` or `103 if cuda else 3`: each term alone, and then all together."""
    constants = [entry.constant for entry in entries if entry.constant and entry.constant.text.isdecimal()]
    terms = [*constants, *(span for entry in entries for code in entry.code for span in code.find(_TERM))]
    lowered = {span: str(int(span.text) - rebuilds) for span in terms if int(span.text) >= rebuilds}
    yield from ({span: lowered[span]} for span in sorted(lowered, key=lambda span: int(span.text)))
    yield lowered


def _is_reset(before: Sequence[Output], after: Sequence[Output], version: str) -> bool:
    if len(before) != len(after):
        return False
    drops: dict[str, set[int]] = {}
    for old, new in zip(before, after, strict=True):
        drops.setdefault(old.name, set() if old.version == version else {0}).add(
            old.build_number - new.build_number
        )
    return all(len(each) == 1 for each in drops.values()) and any(max(each) > 0 for each in drops.values())

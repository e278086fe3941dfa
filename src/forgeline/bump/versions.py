"""Find where a recipe spells its version out."""

import re

from forgeline.bump.recipe_text import Entry, RecipeText, Span


def version_entries(recipe: RecipeText) -> list[Entry]:
    """The `version` entries of the recipe and its outputs, and the variables that they use."""
    return recipe.find_entries(
        lambda entry: entry.key == "version" and entry.parent in ("package", "recipe", "outputs")
    )


def version_edits(recipe: RecipeText, old: str, new: str) -> dict[Span, str]:
    """Empty if the version is not written in the recipe."""
    entries = version_entries(recipe)
    strings = [(entry, span) for entry in entries for span in entry.strings]
    if whole := [(entry, span) for entry, span in strings if _digits(span.text) == _digits(old)]:
        return {span: _quote_if_needed(new, entry, span) for entry, span in whole}
    # major, minor and patch, each in its own variable
    parts = sorted(((e, e.constant) for e in entries if e.constant), key=lambda part: part[1].start)
    if ".".join(span.text for _, span in parts) == old and len(parts) == len(new.split(".")):
        return {
            span: _quote_if_needed(part, entry, span)
            for (entry, span), part in zip(parts, new.split("."), strict=True)
        }
    return {}


def _digits(version: str) -> list[str]:
    """Upstream's `1.2-3` is often turned into `1.2_3` or `1.2.3` by a filter."""
    return re.findall(r"\d+", version)


def _quote_if_needed(version: str, entry: Entry, span: Span) -> str:
    """Without quotes, YAML would read 1.10 as 1.1, and Jinja could not read 1.2.0 at all."""
    is_bare = span == entry.value and not re.fullmatch(r"[1-9]\d*|0", version)
    return f'"{version}"' if is_bare and (entry.is_code or re.fullmatch(r"\d+(\.\d*)?", version)) else version

"""Suggest a fix for a recipe that cannot be rendered. The builders mostly say only what is wrong."""

import difflib
import re
from collections.abc import Sequence

from forgeline.errors import InputError
from forgeline.feedstock.layout import Recipe
from forgeline.model.pins import Pins
from forgeline.util import files


def advice_on(error: InputError, recipe: Recipe, configurations: Sequence[Pins]) -> str:
    lines = files.read_text(recipe.file).split("\n")
    line = lines[error.line - 1] if error.line and error.line <= len(lines) else ""
    quirks = recipe.builder.quirks
    if line.count("{{") > line.count(quirks.jinja_prefix + "{{"):
        return f"In a {recipe.file.name}, write `{quirks.jinja_prefix}{{{{ ... }}}}`, with the dollar sign."
    if "undefined" in error.message:
        return (
            f"{_similar_key(line, configurations)}Correct the name, or define it {quirks.where_to_define} "
            "or in conda_build_config.yaml. For conda-forge's global pins, add --pinning."
        )
    if "not valid YAML" in error.message:
        return "Check the indentation, colons and quotes of that line and those above it."
    return f"Correct the recipe there; {recipe.builder.name} refuses it as it is."


def _similar_key(line: str, configurations: Sequence[Pins]) -> str:
    """The typo may be in the variant file, which the builders' messages never point to."""
    keys = {name: key for pins in configurations for name, key in pins.keys.items()}
    expressions = " ".join(re.findall(r"\{\{(.*?)\}\}", line)) or line
    for name in re.findall(r"[A-Za-z_]\w*", re.sub(r"\"[^\"]*\"|'[^']*'", "", expressions)):
        if name not in keys and (near := difflib.get_close_matches(name, keys, n=1, cutoff=0.85)):
            key = keys[near[0]]
            return f"The recipe has {name}, but {files.display_path(key.file)}:{key.line} has {key.name}. "
    return ""

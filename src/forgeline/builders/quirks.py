"""How the builders differ, where other code has to know."""

from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class Quirks:
    """Each builder states its own. Ask these; never compare a builder's name."""

    variant_files: tuple[str, ...]
    """The names of the variant files that it reads, the later winning."""
    recipe_is_yaml: bool
    """Whether a recipe is valid YAML before its Jinja is rendered."""
    jinja_prefix: str
    """What must precede `{{` in a recipe."""
    where_to_define: str
    """Where a recipe defines a variable, as advice."""
    selects_zip_rows: bool
    """Whether giving one zipped key some of its earlier values selects those rows of the group."""
    drops_flow_lists: bool
    """Whether it mistakes `key: [a, b]` in a variant file for a selector, and drops the values."""
    exports_unused_keys: bool
    """Whether scripts see every variant key, or only those that the recipe uses."""
    honours_gitignore: bool
    """Whether it leaves ignored files out of a local source."""
    shares_package_cache: bool
    """Whether it uses the package cache that our installer fills."""
    skips_staged_outputs: bool
    """Whether it leaves an output alone that is already in the staging channel."""
    rebuilds_identically: bool
    """Whether `rebuild` can reproduce the whole file. If not, `info/` differs."""

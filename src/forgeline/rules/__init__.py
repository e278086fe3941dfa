"""The catalogue of rules: each module here defines `Rule` constants for one subject."""

import importlib
import pkgutil
from functools import cache

from forgeline.findings import Rule


@cache
def catalogue() -> dict[str, Rule]:
    """Every rule by name."""
    modules = (importlib.import_module(f"{__name__}.{info.name}") for info in pkgutil.iter_modules(__path__))
    rules = (value for module in modules for value in vars(module).values() if isinstance(value, Rule))
    return {rule.name: rule for rule in sorted(rules, key=lambda rule: rule.name)}

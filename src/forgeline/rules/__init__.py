"""The catalogue of rules. Each module is named for the command that reports its `Rule` constants.

A rule that several commands report is defined once, in the module of the command that it mainly belongs to.
"""

import importlib
import pkgutil
from functools import cache

from forgeline.findings import Rule


@cache
def catalogue() -> dict[str, Rule]:
    """Return every rule by name."""
    modules = (importlib.import_module(f"{__name__}.{info.name}") for info in pkgutil.iter_modules(__path__))
    rules = (value for module in modules for value in vars(module).values() if isinstance(value, Rule))
    return {rule.name: rule for rule in sorted(rules, key=lambda rule: rule.name)}

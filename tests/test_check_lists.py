"""A check that is written but not listed would never run."""

import importlib
import inspect
import pkgutil

import pytest


@pytest.mark.parametrize("command", ["check", "audit", "picks", "doctor"])
def test_every_check_is_listed_once(command):
    checks = importlib.import_module(f"forgeline.{command}.checks")
    modules = [
        importlib.import_module(m.name) for m in pkgutil.iter_modules(checks.__path__, f"{checks.__name__}.")
    ]
    written = [
        function
        for module in modules
        for name, function in inspect.getmembers(module, inspect.isfunction)
        if function.__module__ == module.__name__
        and not name.startswith("_")
        and list(inspect.signature(function).parameters) == ["context"]
    ]
    assert written
    assert sorted(map(id, written)) == sorted(map(id, checks.ALL))

"""Mask each value of a report. Masking the rendered text could break its syntax."""

from collections.abc import Callable, Mapping
from dataclasses import fields, is_dataclass, replace
from typing import Any

from forgeline.report.model import Report

_OURS = ("rule", "severity", "tone")


def masked(report: Report, mask: Callable[[str], str]) -> Report:
    def visit(value: Any) -> Any:
        if isinstance(value, str):
            return mask(value)
        if isinstance(value, Mapping):
            return {visit(key): visit(item) for key, item in value.items()}
        if isinstance(value, list | tuple):
            return [visit(item) for item in value]
        if is_dataclass(value) and not isinstance(value, type):
            names = (field.name for field in fields(value) if field.name not in _OURS)
            return replace(value, **{name: visit(getattr(value, name)) for name in names})
        return value

    result: Report = visit(report)
    return result

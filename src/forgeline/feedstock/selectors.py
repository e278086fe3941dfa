"""Evaluate the conditions in variant files: `# [linux]`, `if: linux`, and `${{ env.get("X") }}`."""

from collections.abc import Mapping
from functools import cache
from types import SimpleNamespace
from typing import TYPE_CHECKING

from forgeline.errors import InputError
from forgeline.platforms import selector_flags

if TYPE_CHECKING:
    import jinja2


@cache
def _jinja() -> "jinja2.Environment":
    """Imported late: that takes a tenth of a warm `check`, and many variant files have no condition."""
    from jinja2.sandbox import SandboxedEnvironment

    return SandboxedEnvironment(variable_start_string="${{")


class Selectors:
    """Evaluates conditions for one platform. As in both builders, an unknown name is false."""

    def __init__(self, platform: str, build_platform: str, environ: Mapping[str, str]) -> None:
        variables = dict(environ)
        self._known: dict[str, bool] = {}
        self._names = {
            **selector_flags(platform),
            "target_platform": platform,
            "host_platform": platform,
            "build_platform": build_platform,
            "int": int,
            "os": SimpleNamespace(environ=variables, getenv=variables.get),
            "environ": variables,
            "env": SimpleNamespace(
                get=lambda name, default="": variables.get(name, default), exists=variables.__contains__
            ),
        }

    def holds(self, condition: str) -> bool:
        if condition not in self._known:
            try:
                self._known[condition] = bool(_jinja().compile_expression(condition)(**self._names))
            except Exception as error:  # the user's expression may raise anything
                fix = "Write it like `linux and not aarch64`. It can test the platform, not the file's keys."
                message = f"the condition `{condition}` cannot be evaluated: {error}"
                raise InputError(message, fix=fix) from error
        return self._known[condition]

    def expand(self, text: str) -> str:
        try:
            return _jinja().from_string(text).render(self._names) if "${{" in text else text
        except Exception as error:  # the user's expression may raise anything
            fix = """Write a plain value, or one like `${{ env.get("NAME", default="1") }}`."""
            raise InputError(f"`{text}` cannot be evaluated: {error}", fix=fix) from error

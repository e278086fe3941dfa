"""Evaluate the conditions in variant files: `# [linux]`, `if: linux`, and `${{ env.get("X") }}`."""

import re
from collections.abc import Mapping
from functools import cache
from types import SimpleNamespace
from typing import TYPE_CHECKING

from forgeline.conda.match_specs import admits
from forgeline.errors import InputError
from forgeline.platforms import selector_flags

if TYPE_CHECKING:
    import jinja2

_CONDA_BUILD_DEFAULTS = {"py": 313, "py3k": True, "np": 126}
"""No variant is chosen yet, so these are of conda-build's own Python and of its default NumPy."""


@cache
def _jinja() -> "jinja2.Environment":
    """Imported late: that takes a tenth of a warm `check`, and many variant files have no condition."""
    from jinja2.sandbox import SandboxedEnvironment

    return SandboxedEnvironment(variable_start_string="${{")


def _match(version: object, spec: str) -> bool:
    """As in rattler-build, a version that is not defined matches."""
    return version is False or admits(spec, str(version).partition(" ")[0].removesuffix(".*"))


class Selectors:
    """Evaluates conditions for one platform. As in both builders, an unknown name is false."""

    def __init__(
        self, platform: str, build_platform: str, environ: Mapping[str, str], *, as_conda_build: bool = False
    ) -> None:
        """Only conda-build has `py`, `np` and the environment's variables as names."""
        variables = dict(environ)
        self._known: dict[str, bool] = {}
        self._names = {
            **(variables | _CONDA_BUILD_DEFAULTS if as_conda_build else {}),
            **selector_flags(platform),
            "target_platform": platform,
            "host_platform": platform,
            "build_platform": build_platform,
            **{
                function.__name__: function
                for function in (int, float, str, bool, len, min, max, any, all, tuple, list)
            },
            "match": _match,
            "os": SimpleNamespace(environ=variables, getenv=variables.get),
            "environ": variables,
            "env": SimpleNamespace(
                get=lambda name, default="": variables.get(name, default), exists=variables.__contains__
            ),
        }

    def holds(self, condition: str) -> bool:
        if condition not in self._known:
            expression = re.sub(
                r"\bis( not)? (None|True|False)\b",
                lambda found: f"{'!=' if found[1] else '=='} {found[2]}",
                condition,
            )
            unknown = dict.fromkeys(re.findall(r"\w+", condition), False)
            try:
                self._known[condition] = bool(_jinja().compile_expression(expression)(unknown | self._names))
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

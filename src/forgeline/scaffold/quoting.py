"""Quotes a project's names and values so that Jinja, YAML, selectors and the shell take them literally."""

import json
import re
import shlex
from dataclasses import dataclass

import yaml


@dataclass(frozen=True)
class FromVariable:
    """A value that the build script takes from one of its variables, such as a path below `SRC_DIR`."""

    variable: str
    suffix: str = ""


Value = str | FromVariable


def quote_shell(value: Value) -> str:
    """Quote one shell word, and break up any Jinja syntax in case a builder renders the line."""
    if isinstance(value, FromVariable):
        return f'"${{{value.variable}}}"{quote_shell(value.suffix) if value.suffix else ""}'
    return shlex.quote(value).replace("{", "{''")


def quote_setting(prefix: str, name: str, value: Value) -> str:
    """Quote a build system's setting, such as `-DNAME=VALUE`, as one shell word."""
    if isinstance(value, FromVariable):
        return quote_shell(f"{prefix}{name}=") + quote_shell(value)
    return quote_shell(f"{prefix}{name}={value}")


def quote_recipe_yaml(text: str) -> str:
    """Quote a scalar for recipe.yaml. Its YAML is parsed before Jinja runs, so use a Jinja string literal."""
    if re.search(r"\{[{%#]", text):
        literal = json.dumps(text, ensure_ascii=False).replace("{", r"\u007b").replace("}", r"\u007d")
        text = f"${{{{ {literal} }}}}"
    return _dump_scalar(text)


def quote_meta_yaml(text: str) -> str:
    """Quote a scalar for meta.yaml. Jinja and selectors run before YAML there, so YAML escapes hide text."""
    if not re.search(r"[{\[]", text):
        return _dump_scalar(text)
    return re.sub(r"[{\[]", lambda match: f"\\x{ord(match.group()):02x}", _dump_scalar(text, style='"'))


def _dump_scalar(text: str, style: str | None = None) -> str:
    if not text.isprintable():
        style = '"'  # the only style that stays on one line
    dumped = yaml.safe_dump([text], default_style=style, allow_unicode=True, width=float("inf"))
    return dumped.removeprefix("- ").removesuffix("\n")

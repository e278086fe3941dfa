"""Keeps a project's names and values text in recipes, where Jinja, YAML, selectors and a shell read them."""

import json
import re
import shlex

import yaml


def shell(text: str) -> str:
    """One shell word, in which Jinja finds nothing to do should a builder render the line."""
    return shlex.quote(text).replace("{", "{''")


def recipe_yaml(text: str) -> str:
    """A scalar for recipe.yaml. YAML is read first there, so Jinja is given a string literal."""
    if re.search(r"\{[{%#]", text):
        literal = json.dumps(text, ensure_ascii=False).replace("{", r"\u007b").replace("}", r"\u007d")
        text = f"${{{{ {literal} }}}}"
    return _scalar(text)


def meta_yaml(text: str) -> str:
    """A scalar for meta.yaml. Jinja and selectors come first there, and do not see through YAML's escapes."""
    if not re.search(r"[{\[]", text):
        return _scalar(text)
    return re.sub(r"[{\[]", lambda match: f"\\x{ord(match.group()):02x}", _scalar(text, style='"'))


def _scalar(text: str, style: str | None = None) -> str:
    if not text.isprintable():
        style = '"'  # the one style that keeps to a line
    dumped = yaml.safe_dump([text], default_style=style, allow_unicode=True, width=float("inf"))
    return dumped.removeprefix("- ").removesuffix("\n")

"""Read users' YAML files. Every value stays text, so `12.10` never becomes 12.1."""

from pathlib import Path
from typing import Any

import yaml

from forgeline.errors import InputError
from forgeline.util import files


def read_mapping(path: Path) -> dict[str, Any]:
    try:
        document = yaml.load(files.read_text(path), Loader=yaml.BaseLoader) or {}
    except (yaml.YAMLError, RecursionError) as error:
        raise yaml_error(error, path) from None
    if not isinstance(document, dict):
        fix = "Write each as `key: value`."
        raise InputError("must be a mapping of settings", file=files.display_path(path), fix=fix)
    return document


def yaml_error(error: Exception, path: Path) -> InputError:
    """Convert a parser error. Its own text is not used: it quotes the line, which may hold a token."""
    mark = getattr(error, "problem_mark", None)
    problem = getattr(error, "problem", None) or getattr(error, "reason", "it is nested too deeply")
    fix = "Check the indentation, colons and quotes of that line and the one before."
    if r"'\t'" in problem:
        fix = "Indent with spaces, not tabs."
    if "\xa0" in (getattr(mark, "buffer", None) or ""):
        fix = "The file holds no-break spaces, as text from a web page does. Replace them with plain ones."
    return InputError(
        f"is not valid YAML: {problem}", file=files.display_path(path), line=mark and mark.line + 1, fix=fix
    )


def fields_of(node: yaml.Node) -> dict[str, yaml.Node]:
    return {str(key.value): value for key, value in node.value} if isinstance(node, yaml.MappingNode) else {}


def line_of(node: yaml.Node) -> int:
    return int(node.start_mark.line) + 1

"""Parse users' TOML files, and refuse those that would exhaust the parser's stack or memory."""

import re
import tomllib
from pathlib import Path
from typing import Any

from forgeline.errors import InputError
from forgeline.util import files

MAX_DEPTH = 50

_PART = r"""[ \t]*+(?:[\w-]++|"(?:[^"\\\n]|\\.)*+"|'[^'\n]*+')[ \t]*+"""
_DEEP_KEY = re.compile(rf"(?:\.{_PART}){{{MAX_DEPTH}}}")  # tomllib needs quadratic memory for these


def parse(text: str, path: Path) -> dict[str, Any]:
    """Fractions stay text, so that an unquoted 12.10 stays 12.10."""
    file = files.display_path(path)
    too_deep = InputError(
        f"is nested more than {MAX_DEPTH} deep", file=file, fix="Check its brackets and dotted keys."
    )
    too_large = InputError("has a number of more than 64 bits", file=file, fix="Put it in quotes.")
    if _DEEP_KEY.search(text):
        raise too_deep
    try:
        root = tomllib.loads(text, parse_float=str)
    except tomllib.TOMLDecodeError as error:
        raise _syntax_error(error, text, file) from error
    except RecursionError:
        raise too_deep from None
    except ValueError:
        raise too_large from None
    level: list[Any] = [root]
    for _ in range(MAX_DEPTH):
        if any(isinstance(value, int) and value.bit_length() > 64 for value in level):
            raise too_large
        collections = (v.values() if isinstance(v, dict) else v for v in level if isinstance(v, dict | list))
        level = [value for collection in collections for value in collection]
    if level:
        raise too_deep
    return root


def _syntax_error(error: tomllib.TOMLDecodeError, text: str, file: str) -> InputError:
    cause, _, place = str(error).rpartition(" (at ")
    line = int(found[0]) if (found := re.search(r"\d+", place)) else text.rstrip().count("\n") + 1
    shown = text.split("\n")[line - 1][:100]  # by its repr, which shows a no-break space
    fix = 'Write each setting once, as `key = "text"` or `key = ["text", "text"]`.'
    return InputError(f"is not valid TOML: {cause} in {shown!r}", file=file, line=line, fix=fix)

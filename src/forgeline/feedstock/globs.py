"""The patterns by which a builder leaves files out of a source: ignore files and `filter`.

Both are matched as rattler-build does. An ignore pattern applies to one entry, never to what is below it,
which is how `*`, `!*/`, `!*.txt` keeps the text files of subfolders.
"""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path

_TOKEN = re.compile(r"\\.|\[[!^]?\]?[^]]*\]|(?<![^/])\*\*(?:/|$)|\*+|.", re.DOTALL)


@dataclass(frozen=True)
class IgnoreRule:
    folder: str
    """The folder whose entries it applies to, with a slash at its end."""
    pattern: re.Pattern[str]
    keeps: bool
    folders_only: bool

    def matches(self, path: str, *, is_folder: bool) -> bool:
        return (is_folder or not self.folders_only) and bool(self.pattern.fullmatch(path, len(self.folder)))


def read_ignore_file(file: Path, folder: Path) -> Iterator[IgnoreRule]:
    """A line that is no valid pattern is passed over, and one that is not UTF-8 ends the file."""
    for data in file.read_bytes().split(b"\n"):
        try:
            line = data.decode().removesuffix("\r")
        except UnicodeDecodeError:
            return
        line = line if line.endswith("\\ ") else line.rstrip()
        if line in ("", "/", "!/") or line.startswith("#"):
            continue
        glob = line.removeprefix("!").removesuffix("/")
        anchored = glob.removeprefix("/") if "/" in glob else f"**/{glob or '*'}"
        with suppress(re.error):
            pattern = re.compile(_translate(anchored, any_character="[^/]"), re.DOTALL)
            yield IgnoreRule(
                f"{folder}/".replace("//", "/"), pattern, line.startswith("!"), line.endswith("/")
            )


def matches_filter(name: str, glob: str) -> bool:
    """Here `*` also matches slashes, and a folder's name matches all that is below it."""
    return bool(_filter_pattern(glob).fullmatch(name))


@cache
def _filter_pattern(glob: str) -> re.Pattern[str]:
    glob = "**" if glob in (".", "./") else glob.removeprefix("./")
    below = ".*" if glob.endswith("/") else "(?:/.*)?"
    with suppress(re.error):
        return re.compile(_translate(glob, any_character=".") + below, re.DOTALL)
    return re.compile(re.escape(glob))  # the builder refuses it


def _translate(glob: str, *, any_character: str) -> str:
    parts, open_braces = [], 0
    for token in _TOKEN.findall(glob):
        open_braces += (token == "{") - (token == "}")
        if token in ("\\", "["):
            raise re.error("unfinished")
        if token[0] == "[":
            members = re.sub(r"[][\\^&~|]", r"\\\g<0>", re.sub(r"^[!^]", "", token[1:-1]))
            parts.append(f"[{'^' * (token[1] in '!^')}{members}]")
        elif token[0] == "*":
            is_any_depth = token == "**" and (not parts or parts[-1] == "/")
            parts.append("(?:.*/)?" if token == "**/" else ".+" if is_any_depth else f"{any_character}*")
        else:
            special = {"?": any_character, "{": "(?:", "}": ")", ",": "|" if open_braces else ","}
            parts.append(special.get(token) or re.escape(token[-1]))
    return "".join(parts)

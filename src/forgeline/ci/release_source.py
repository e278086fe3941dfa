"""Replace a recipe's local source by a release archive, leaving the rest of its text unchanged."""

import hashlib
import json
import re
import shlex
from collections.abc import Iterator
from dataclasses import dataclass

from forgeline.conda import web
from forgeline.errors import InputError

_KEY = re.compile(r"(?P<lead>\s*(?:-\s+)?)(?P<key>[\w-]+):(?P<rest>\s.*|)")
_SELECTOR = re.compile(r"\s+#\s*\[.*\]\s*$")
_FOR_FOLDERS_ONLY = ("filter", "use_gitignore", "path_via_symlink")


@dataclass(frozen=True, kw_only=True)
class Archive:
    url: str
    sha256: str

    @classmethod
    def at(cls, url: str, sha256: str | None = None) -> "Archive":
        """Without a checksum, the archive is downloaded to get one."""
        if not (address := re.fullmatch(r"(?:https?|ftp|file)://([^/]*)/.+", url)):
            raise InputError(
                "--url is not the address of a file", fix="Give one such as https://HOST/NAME-1.0.tar.gz."
            )
        if "@" in address[1]:
            raise InputError(
                "--url holds a login, which would be published with the recipe", fix="Use a public address."
            )
        if sha256 is not None and not re.fullmatch("[0-9a-fA-F]{64}", sha256):
            raise InputError(f"{sha256!r} is not a SHA-256", fix="Give the 64 digits that sha256sum prints.")
        return cls(url=url, sha256=(sha256 or _checksum(url)).lower())


def with_archive(recipe: str, archive: Archive) -> str:
    """The recipe with each `path:` of its sources replaced."""
    entries = (f"url: {json.dumps(archive.url, ensure_ascii=False)}", f'sha256: "{archive.sha256}"')
    recipe = re.sub(
        r"(?m)^(\s*source:\s*\[?\s*\{\s*)path:[^,}]+", lambda m: m[1] + ", ".join(entries), recipe
    )
    return "".join(f"{line}\n" for line in _replaced(recipe.splitlines(), entries))


def with_subfolder(script: str, subfolder: str) -> str:
    """The build script, made to work from an archive of the whole repository too."""
    folder = shlex.quote(f"./{subfolder}")
    step = (
        "# The recipe was written for this folder of the archive.\n"
        f"if [[ -d {folder} ]]; then\n"
        "  sources=$(mktemp -d)\n"
        f'  cp -RL {folder}/. "${{sources}}"\n'
        '  cp -R "${sources}"/. . && rm -r "${sources}"\n'
        "fi\n\n"
    )
    return re.sub(r"\A(?:(?:#.*|set .*|)\n)*", lambda heading: heading[0] + step, script)


def _replaced(lines: list[str], entries: tuple[str, str]) -> Iterator[str]:
    """Line by line, since a recipe with Jinja and selectors cannot be loaded and dumped again."""
    source = None  # the column of the `source:` that the line is under
    dropped = None  # the column of a key that is being left out, with all that is under it
    for line in lines:
        match = _KEY.fullmatch(line)
        column = len(match["lead"]) if match else len(line) - len(line.lstrip(" -"))
        if dropped is not None and line.strip() and column > dropped:
            continue
        dropped = None
        if match and (source is None or column <= source):
            source = column if match["key"] == "source" else None
        elif match and match["key"] in _FOR_FOLDERS_ONLY:
            dropped = column
            if "-" not in match["lead"]:
                continue
            line = match["lead"].rstrip()  # the dash still opens the item
        elif match and match["key"] == "path":
            selector = "".join(_SELECTOR.findall(match["rest"]))
            yield from (match["lead"] + entries[0] + selector, " " * column + entries[1] + selector)
            continue
        yield line


def _checksum(url: str) -> str:
    digest = hashlib.sha256()
    for chunk in web.read_chunks(url, fix="Check the address, or give its checksum with --sha256."):
        digest.update(chunk)
    return digest.hexdigest()

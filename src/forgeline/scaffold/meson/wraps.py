"""Pins the downloads of Meson's wrap files as sources of the recipe."""

import configparser
from pathlib import Path

from forgeline.errors import ForgelineError
from forgeline.scaffold.detect.downloads import FILE_NAME, Download, pin
from forgeline.scaffold.detect.workspace import Workspace
from forgeline.scaffold.project import RecipeSource
from forgeline.scaffold.quoting import quote_shell
from forgeline.util.files import read_text


def pin_wrap(path: Path, workspace: Workspace) -> tuple[tuple[RecipeSource, ...], tuple[str, ...]]:
    """Return a wrap file's downloads as sources, and the commands that put them where Meson looks."""
    parser = configparser.ConfigParser(interpolation=None)
    try:
        parser.read_string(read_text(path))
        wrap = parser[parser.sections()[0]]
    except (configparser.Error, IndexError) as error:
        raise ForgelineError("its wrap file cannot be parsed") from error
    folder = path.parent.relative_to(workspace.tree.top)
    if wrap.name == "wrap-git":
        download = Download(name=path.stem, url=wrap.get("url", ""), revision=wrap.get("revision", "HEAD"))
        place = quote_shell(str(folder / wrap.get("directory", path.stem)))
        lines = [f"cp -RT {download.folder} {place}"]
        if overlay := wrap.get("patch_directory"):
            lines.append(f"cp -RT {quote_shell(str(folder / 'packagefiles' / overlay))} {place}")
        return (pin(download, workspace),), tuple(lines)
    sources, lines = [], []
    for kind in (kind for kind in ("source", "patch") if f"{kind}_url" in wrap):
        checksum = f"sha256={wrap[f'{kind}_hash']}" if f"{kind}_hash" in wrap else ""
        download = Download(
            name=f"{path.stem}-{kind}", url=wrap[f"{kind}_url"], checksum=checksum, unpack=False
        )
        sources.append(pin(download, workspace))
        cached = folder / "packagecache" / wrap.get(f"{kind}_filename", FILE_NAME)
        lines.append(f"install -D {download.folder}/{FILE_NAME} {quote_shell(str(cached))}")
    return tuple(sources), tuple(lines)

"""Make a shell script that was saved on Windows readable to bash, and change nothing else in it."""

import codecs
import re
from pathlib import Path

from forgeline.util import files

_BOMS = (codecs.BOM_UTF8, codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
_HERE_DOCUMENT = re.compile(rb"""(?<!<)<<-?\s*\\?["']?([A-Za-z_]\w*)""")


def normalize_script(path: Path) -> bool:
    """Rewrite the file if that is needed, and return whether it was."""
    if path.stat().st_size > files.MAX_TEXT_BYTES or (new := normalized(old := path.read_bytes())) == old:
        return False
    files.rewrite(path, new)
    return True


def normalized(script: bytes) -> bytes:
    """Without a BOM, and with LF for CRLF.

    A CRLF is meant in a here-document that starts with LF. A script with a binary payload stays whole.
    """
    if script.startswith(_BOMS[1:]):
        return files.decode(script).encode()
    if b"\0" in script:
        return script
    script = script.removeprefix(codecs.BOM_UTF8)
    if b"\n" not in script:
        return script.replace(b"\r", b"\n")
    lines, delimiter = [], None
    for line in re.findall(rb"[^\n]*\n|[^\n]+", script):
        if delimiter is None or line.strip() == delimiter:
            opened = delimiter is None and not line.endswith(b"\r\n") and _HERE_DOCUMENT.search(line)
            delimiter = opened[1] if opened else None
            line = re.sub(rb"\r\n\Z", b"\n", line)
        lines.append(line)
    return b"".join(lines)

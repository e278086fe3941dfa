"""Find absolute paths in the text files that other builds read, and in scripts."""

import re
from itertools import islice

MAX_BYTES = 2**20
"""Only this much of a file is searched."""

_MAX_PATHS = 1000

_SUFFIXES = (
    *(".cmake", ".pc", ".la", ".prl", ".pri", ".mk", ".cps", ".pth", ".egg-link", ".desktop", ".service"),
    *("Config.sh", "Conf.sh", "/Makeconf", "/Makefile.inc", "/Makefile.config", "/Makefile.global"),
    *("-wrapper-data.txt", "/kernel.json", "/petscvariables"),
)
_WHOLE_SCRIPT = re.compile(r"(bin|sbin|etc/conda/\w+\.d)/[^/]+|.*[-_]config")
_ACTIVATION = "etc/conda/"

_COMMENT = re.compile(rb"#\[(=*)\[.*?(?:\]\1\]|\Z)|#(?<![^\s]#)(?!!)[^\n]*", re.DOTALL)
# These only change what the compiler writes into its output.
_PREFIX_MAP = re.compile(rb"-f(?:debug|file|macro)-prefix-map=[^\s\"';]*")
# Variables that are meant to record how the package was built.
_RECORD = re.compile(
    rb"\n[ \t]*(?:set\(\s{0,9})?(?=\w{0,80}(?:BUILD_(?:LIB|STUB|INCLUDE|DIR)|SRC_DIR|builddir|srcdir"
    rb"|SOURCE_TREE|_initial_|CONFIGURE_|CXX_?FLAGS ?\"))[^\n]*"
)
# After a separator, an option such as -I, or a shell's `:-`. Not after a variable or `https:`.
_PATH = re.compile(
    rb"/(?:(?<![^\s\"'`=;,(:!>\[]/)|(?<=-[ILBR]/)|(?<=:-/)|(?<=-isystem/))(?<![})\w][\"']/)"
    rb"\w[\w.+@~-]{0,255}/[\w.+@~/-]{1,1024}"
)


def may_hold_paths(path: str, head: bytes) -> bool:
    """`head` is at least the first 8 bytes of a file that is not a binary."""
    return head.startswith(b"#!") or path.endswith(_SUFFIXES) or path.startswith(_ACTIVATION)


def absolute_paths(path: str, data: bytes) -> tuple[str, ...]:
    """The paths outside comments. Of a script that is not a command, only the first line counts."""
    if not (path.endswith(_SUFFIXES) or _WHOLE_SCRIPT.fullmatch(path)):
        data = data[:1024].partition(b"\n")[0]
    text = _PREFIX_MAP.sub(b"", _RECORD.sub(b"", _COMMENT.sub(b"", data)))
    return tuple(dict.fromkeys(found[0].decode() for found in islice(_PATH.finditer(text), _MAX_PATHS)))

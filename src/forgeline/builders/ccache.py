"""Use ccache in builds whose recipes do not mention it."""

import os
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from forgeline.builders import ccache_launcher, tools
from forgeline.builders.protocol import BuildContext
from forgeline.builders.runner.compiler_wrappers import CACHE_VARIABLE
from forgeline.builders.sandbox import installation_of
from forgeline.util.cache import cache_root

_STATISTICS = "ccache.log"
_TRACE = "ccache-trace.log"
_TRACE_LINE = re.compile(r"\[[^\]]*\] Command line: (.*)")


@dataclass(frozen=True, kw_only=True)
class CacheStatistics:
    hits: int = 0
    misses: int = 0


def script_variables(folder: Path, *, empty: bool = False) -> dict[str, str]:
    """The variables that make a build below `folder` use ccache. CCACHE_* is respected.

    With `empty`, nothing cached is used; ccache still runs, as it changes the paths that the compiler sees.
    """
    users = {name: value for name, value in os.environ.items() if name.startswith("CCACHE_")}
    if users.get("CCACHE_DISABLE"):
        return {}
    program = str(ccache_launcher.path_in(folder))
    variables = {
        # Each build installs its compilers again, so their time stamps say nothing.
        "CCACHE_COMPILERCHECK": "content",
        "CCACHE_LOGFILE": str(folder / _TRACE),
        **users,
        "CCACHE_DIR": str(Path(users.get("CCACHE_DIR") or cache_root() / "ccache").expanduser().absolute()),
        # The folder's name, and the package version in the compilers' prefix maps, stay out of the hash.
        "CCACHE_BASEDIR": str(folder),
        "CCACHE_NOHASHDIR": "1",
        # Headers are hard links, whose ctime changes when another variant installs them. ccache would take
        # that for an edit during the compilation, and not keep the object. It still looks at the mtime.
        "CCACHE_SLOPPINESS": f"include_file_ctime,{users.get('CCACHE_SLOPPINESS', '')}".rstrip(","),
        "CCACHE_STATSLOG": str(folder / _STATISTICS),
        CACHE_VARIABLE: program,
        # For compilers that are not wrapped, such as those of a host environment.
        **{f"CMAKE_{language}_COMPILER_LAUNCHER": program for language in ("C", "CXX", "CUDA")},
    }
    unshared = {"CCACHE_DIR": str(folder / "ccache"), "CCACHE_REMOTE_STORAGE": "", "CCACHE_RECACHE": "1"}
    return variables | unshared if empty else variables


def prepare(context: BuildContext) -> BuildContext:
    """Write the launcher that the context's variables name, and open its sandbox to the cache."""
    if not (cache := context.script_variables.get("CCACHE_DIR")):
        return context
    ccache_launcher.write(context.folder, program := tools.executable("ccache"))
    if not context.sandbox:
        return context
    Path(cache).mkdir(parents=True, exist_ok=True)
    configuration = [Path(name) for name in [context.script_variables.get("CCACHE_CONFIGPATH")] if name]
    readable = [*installation_of(program), *map(Path.absolute, configuration)]
    return replace(context, sandbox=context.sandbox.also(readable=readable, writable=[Path(cache)]))


def read_commands(folder: Path) -> Iterator[str]:
    """The command lines that ccache was given in the build below `folder`, cached or not."""
    if (log := folder / _TRACE).is_file():
        with log.open(encoding="utf-8", errors="replace") as lines:
            yield from (found[1] for found in map(_TRACE_LINE.match, lines) if found)


def read_statistics(folder: Path) -> CacheStatistics:
    """The hits and misses of the build below `folder`."""
    log = folder / _STATISTICS
    events = Counter(log.read_text(errors="replace").splitlines() if log.is_file() else ())
    return CacheStatistics(
        hits=events["direct_cache_hit"] + events["preprocessed_cache_hit"], misses=events["cache_miss"]
    )

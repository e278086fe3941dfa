"""Put a wrapper in place of each compiler of a build environment, for ccache and the job slots.

The compiler keeps its path and its `argv[0]`, so this serves any build system, and no trace of it reaches
a package. The real one stays in its folder, from which it finds its own files.
"""

import hashlib
import re
from pathlib import Path

CACHE_VARIABLE = "FORGELINE_COMPILER_CACHE"
"""The program to run compilations with."""
SLOTS_VARIABLE = "FORGELINE_JOB_SLOTS"
"""A folder that `JobSlots` serves."""
DIGESTS = "compiler-wrappers"
"""The file in the work folder that lists the wrappers' hashes."""

_COMPILER = re.compile(r"nvcc|clang-\d+|\w+-\w+-[\w-]+-(cc|gcc|c\+\+|g\+\+)")

TAKE_SLOT = f"""\
_slots=${SLOTS_VARIABLE} _work=$_compiler
unset {SLOTS_VARIABLE}
if [ -n "$_slots" ] && [ -p "$_slots/ask" ] && mkfifo "$_slots/$$" 2>/dev/null; then
    for _word do
        case $_word in
            *.c | *.cc | *.cpp | *.cxx | *.cu) _work="$_work ${{_word##*/}}" ;;
            -D* | */*) ;;
            -*) _work="$_work $_word" ;;
        esac
    done
    exec 9<>"$_slots/$$"
    printf '%s %.3000s\\0' $$ "$_work" 1<>"$_slots/ask"
    read -r _word <&9
fi\
"""
"""Shell code that waits for a job slot, which is held until the process and its children have ended.

`$_compiler` tells one compiler from another.
"""

# ccache hashes this text as the compiler, so it has the real one's hash, and no path.
# Each variable is unset once it has served, since ccache and nvcc start compilers in turn.
_WRAPPER = """\
#!/bin/bash -p
# forgeline's wrapper for the compiler with SHA-256 {digest}
_cache=${cache} _self=$0 _compiler={digest}
unset {cache}
case " $* " in
    *" -c "* | *" -dc "*) [[ -z $_cache ]] || exec "$_cache" "$0" "$@" ;;
    *" -o"*) ;;
    *) unset {slots} ;;
esac
{take_slot}
[[ -e ${{0%/*}}/{real} ]] || _self=$(readlink -f -- "$0")
exec -a "$0" "${{_self%/*}}/{real}" "$@"
"""


def install(source: Path, work_folder: Path) -> None:
    """Both builders keep the build environment beside `source`, unless it is one with the host's."""
    for program in source.parent.glob("*build_env/bin/*"):
        if not _COMPILER.fullmatch(program.name) or program.is_symlink():
            continue
        if not (data := program.read_bytes()).startswith(b"\x7fELF"):
            continue
        digest = hashlib.sha256(data).hexdigest()
        real = program.rename(program.with_name(f".{program.name}.real"))
        text = _WRAPPER.format(
            digest=digest, real=real.name, cache=CACHE_VARIABLE, slots=SLOTS_VARIABLE, take_slot=TAKE_SLOT
        )
        program.write_text(text, encoding="ascii")
        program.chmod(0o755)
        with (work_folder / DIGESTS).open("a", encoding="ascii") as listing:
            listing.write(f"{hashlib.sha256(text.encode()).hexdigest()}\n")

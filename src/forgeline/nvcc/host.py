"""The host compilers' flags, as far as they turn up on nvcc's command line."""

import re

_GCC_FLAG = re.compile(
    r"-(f(?!.*=(true|false)$)|W|g\w*\d$|ggdb|pthread$|pedantic|pipe$|rdynamic$|static-lib|stdlib=|-sysroot="
    r"|m(arch|tune|cpu|cmodel|fpmath|avx|sse|ssse|fma|f16c|bmi|popcnt|no-))"
)

# MSVC's flag, without its slash, and what GCC calls it. No text means that there is nothing to say to GCC.
_MSVC_FLAGS = {
    r"Od": "-O0",
    r"O1|Os": "-Os",
    r"O2|Ox|Ot": "-O2",
    r"W0|w": "-w",
    r"W3": "-Wall",
    r"W4|Wall": "-Wall -Wextra",
    r"WX": "-Werror",
    r"Z[i7I]": "-g",
    r"GR-": "-fno-rtti",
    r"openmp(:\w+)?": "-fopenmp",
    r"fp:fast": "-ffast-math",
    r"arch:AVX": "-mavx",
    r"arch:AVX2": "-mavx2 -mfma",
    r"([DUI])(\w[\w=.]*)": r"-\1\2",
    r"M[TD]d?|EH[acrs]+-?|RTC[1csu]+|W[12]|WX-|w[deo1-4]\d+|Wp64|O[biy][\d-]*|G[dFLmRSswy]-?|FS|MP\d*": "",
    r"F[dop].*|(Zc|fp|arch|std|diagnostics|external):.+|nologo|bigobj|utf-8|permissive-|sdl-?|d2\w+\+?": "",
}

# MSVC takes a dash for the slash. Of those, only what GCC would not understand can be told apart.
_MSVC_WITH_DASH = re.compile(
    r"-(EH[acs]+|M[TD]d|Z[i7]|Zc:.+|RTC1|W[0-4X]|wd\d+|O[dx]|Ob\d|bigobj|nologo|openmp)"
)


def is_gcc_flag(word: str) -> bool:
    return _GCC_FLAG.match(word) is not None


def from_msvc(word: str) -> list[str] | None:
    """GCC's words for a flag of MSVC, possibly none. `None` if it is not one."""
    if word.startswith("/") or _MSVC_WITH_DASH.fullmatch(word):
        for pattern, gcc in _MSVC_FLAGS.items():
            if match := re.fullmatch(pattern, word[1:]):
                return match.expand(gcc).split()
    return None

"""Recognizes GCC and MSVC flags on an nvcc command line, and translates MSVC's to GCC's."""

import re

_GCC_FLAG = re.compile(
    r"-(f(?!.*=(true|false)$)|W|g\w*\d$|ggdb|pthread$|pedantic|pipe$|rdynamic$|static-lib|stdlib=|-sysroot="
    r"|m(arch|tune|cpu|cmodel|fpmath|avx|sse|ssse|fma|f16c|bmi|popcnt|no-))"
)

# MSVC's flag, without its slash, and GCC's equivalent. An empty string means that the flag is dropped.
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

# MSVC also accepts a dash for the slash. These are the dashed forms that cannot be mistaken for GCC's.
_MSVC_WITH_DASH = re.compile(
    r"-(EH[acs]+|M[TD]d|Z[i7]|Zc:.+|RTC1|W[0-4X]|wd\d+|O[dx]|Ob\d|bigobj|nologo|openmp)"
)


def is_gcc_flag(word: str) -> bool:
    return _GCC_FLAG.match(word) is not None


def translate_msvc_flag(word: str) -> list[str] | None:
    """Translate an MSVC flag to GCC's flags, possibly none. Return `None` if it is not an MSVC flag."""
    if word.startswith("/") or _MSVC_WITH_DASH.fullmatch(word):
        for pattern, gcc in _MSVC_FLAGS.items():
            if match := re.fullmatch(pattern, word[1:]):
                return match.expand(gcc).split()
    return None

"""Checks of one flag at a time. Each gives a correction, or `None` if it has nothing to say."""

import re

from forgeline.cuda import Toolkit
from forgeline.nvcc.corrections import Correction, replaced
from forgeline.nvcc.flags import Flag
from forgeline.nvcc.host import from_msvc, is_gcc_flag
from forgeline.nvcc.options import OPTIONS, Option
from forgeline.rules import nvcc as rules

_WINDOWS_PATH = re.compile(r"[A-Za-z]:[\\/]|.*\bcl\.exe$")

# Values that other compilers take, and what nvcc calls them.
_SYNONYMS = {
    "optimize": {"d": "0", "g": "1", "s": "2", "z": "2", "x": "3", "fast": "3", "": "1"},
    "machine": {"32": "64"},
    "Werror": {"": "all-warnings"},
    "std": {
        "c++98": "c++03",
        "c++0x": "c++11",
        "c++1y": "c++14",
        "c++1z": "c++17",
        "c++2a": "c++20",
        "c++2b": "c++23",
    },
}
_TRUTHS = dict.fromkeys(("", "1", "on", "yes"), "true") | dict.fromkeys(("0", "off", "no"), "false")


def check_spelling(flag: Flag, toolkit: Toolkit, *, forwards: bool) -> Correction | None:
    """`forwards` says that nvcc was told to hand what it does not know to the host's tools."""
    word = flag.words[0]
    if flag.option is None and not word.startswith("-") and from_msvc(word) is not None:
        return _without_msvc(Flag(words=flag.words, option=OPTIONS["compiler-options"], value=word))
    if (flag.option and not flag.misspelt) or not word.startswith("-") or flag.is_computed:
        return None
    if forwards and not flag.misspelt:
        return None
    if not toolkit.known and not is_gcc_flag(word):
        message = f"{word} is not an option of any known nvcc"
        return replaced(
            rules.UNKNOWN_OPTION, message, [flag], fix="Look it up in nvcc --help.", severity="note"
        )
    return replaced(rules.UNKNOWN_OPTION, f"nvcc has no option {word}", _meant(flag))


def _meant(flag: Flag) -> list[Flag]:
    word = flag.words[0]
    if flag.option:
        return [Flag.of(flag.option.name, flag.value)]
    if word.startswith("-Wl,"):
        return [Flag.of("linker-options", word.removeprefix("-Wl,"))]
    return [Flag.of("compiler-options", word)] if is_gcc_flag(word) or from_msvc(word) else []


def check_lifetime(flag: Flag, toolkit: Toolkit) -> Correction | None:
    option = flag.option
    if option is None or flag.misspelt:
        return None
    if option.span.ended_by(toolkit.version):
        return replaced(rules.UNSUPPORTED_OPTION, f"{toolkit} no longer has {flag}", fix=option.advice)
    if toolkit.version not in option.span:
        return replaced(rules.UNSUPPORTED_OPTION, f"{toolkit} does not have {flag} yet")
    if option.deprecated:
        return replaced(rules.DEPRECATED_OPTION, f"{flag} is deprecated", fix=option.advice)
    return None


def check_value(flag: Flag, toolkit: Toolkit) -> Correction | None:
    option = flag.option
    if option is None or flag.misspelt or flag.is_computed:
        return None
    if option.takes == "nothing":
        fault = f"{flag} takes no value"
        return None if flag.value is None else replaced(rules.BAD_OPTION_VALUE, fault, [Flag.of(option.name)])
    value = flag.value or ""
    if _accepts(option, value, toolkit):
        return None
    better = _better_value(option, value, toolkit)
    if not toolkit.known and option.choices and value not in option.choices and better is None:
        return None  # perhaps a value that is newer than the table
    allowed = ", ".join(choice for choice, span in option.choices.items() if toolkit.version in span)
    message = f"{toolkit} refuses {flag}" if value else f"{flag} lacks its value"
    if allowed or option.takes == "number":
        message += f": it takes {allowed or 'a number'}"
    return replaced(rules.BAD_OPTION_VALUE, message, [] if better is None else [Flag.of(option.name, better)])


def _accepts(option: Option, value: str, toolkit: Toolkit) -> bool:
    if option.choices:
        parts = value.split(",") if option.takes == "list" else [value]
        return all(part in option.choices and toolkit.version in option.choices[part] for part in parts)
    return value.isdecimal() if option.takes == "number" else bool(value) or option.takes == "list"


def _better_value(option: Option, value: str, toolkit: Toolkit) -> str | None:
    value = value.lower().replace("gnu++", "c++")
    value = (_TRUTHS if "true" in option.choices else _SYNONYMS.get(option.name, {})).get(value, value)
    if _accepts(option, value, toolkit):
        return value
    if option.name == "std" and toolkit.max_cxx and value.startswith("c++"):
        return f"c++{toolkit.max_cxx}"
    return None


def check_portability(flag: Flag) -> Correction | None:
    """Options that nvcc accepts, and that then fail on Linux."""
    value = flag.value or ""
    match flag.name:
        case "compiler-options":
            return _without_msvc(flag)
        case "compiler-bindir" if _WINDOWS_PATH.match(value):
            return replaced(rules.BREAKS_COMPILE, f"{flag} names a compiler for Windows")
        case "library" if value.endswith(".lib"):
            library = Flag.of("library", value.replace(".lib,", ",").removesuffix(".lib"))
            return replaced(rules.BREAKS_COMPILE, f"{flag} names a library for Windows", [library])
        case "ptxas-options" if "-abi=no" in _items(value):
            rest = [item for item in _items(value) if item != "-abi=no"]
            return replaced(rules.BREAKS_COMPILE, "ptxas no longer has -abi=no", _listing(flag, rest))
        case "dont-use-profile":
            return replaced(rules.BREAKS_COMPILE, f"with {flag}, nvcc cannot find its own headers and tools")
    return None


def _without_msvc(flag: Flag) -> Correction | None:
    items = _items(flag.value or "")
    msvc = {item: gcc for item in items if (gcc := from_msvc(item)) is not None}
    if not msvc:
        return None
    translated = [word for item in items for word in msvc.get(item, [item])]
    return replaced(rules.BREAKS_COMPILE, f"only MSVC takes {' '.join(msvc)}", _listing(flag, translated))


def _items(value: str) -> list[str]:
    is_quoted = value.startswith('"') and value.count('"') == 2
    return re.findall(r'(?:"[^"]*"|[^\s,])+', value.strip('"') if is_quoted else value)


def _listing(flag: Flag, items: list[str]) -> list[Flag]:
    return [Flag.of(flag.name, ",".join(items))] if flag.name and items else []

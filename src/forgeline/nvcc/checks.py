"""Checks nvcc flags for spelling, availability, values, portability and conflicts.

A check of a single flag returns a `Correction`, or `None` if the flag is fine. -arch, -code and -gencode are
checked in gencode.py.
"""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from forgeline.cuda import Toolkit
from forgeline.findings import Finding, Rule, Severity
from forgeline.nvcc.flags import Flag, render
from forgeline.nvcc.host_flags import is_gcc_flag, translate_msvc_flag
from forgeline.nvcc.options import OPTIONS, NvccOption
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
_BOOLEAN_SYNONYMS = dict.fromkeys(("", "1", "on", "yes"), "true") | dict.fromkeys(("0", "off", "no"), "false")


@dataclass(frozen=True, kw_only=True)
class Correction:
    """The result of a check: the corrected flags, and the findings that explain the changes."""

    flags: tuple[Flag, ...] = ()
    findings: tuple[Finding, ...] = ()


def replace_flag(
    rule: Rule, message: str, by: Iterable[Flag] = (), *, fix: str = "", severity: Severity | None = None
) -> Correction:
    """Report a flag and replace it with the flags in `by`, or drop it if there are none."""
    flags = tuple(by)
    fix = fix or (f"Use {render(flags)}." if flags else "Leave it out.")
    return Correction(flags=flags, findings=(rule.finding(message, fix=fix, severity=severity),))


def combine(parts: Iterable[Correction | Flag]) -> Correction:
    """Concatenate corrections and unchanged flags into one correction."""
    corrections = [Correction(flags=(part,)) if isinstance(part, Flag) else part for part in parts]
    return Correction(
        flags=tuple(flag for correction in corrections for flag in correction.flags),
        findings=tuple(dict.fromkeys(found for correction in corrections for found in correction.findings)),
    )


def check_spelling(flag: Flag, toolkit: Toolkit, *, forwards: bool) -> Correction | None:
    """Report an unknown option. `forwards` means that nvcc passes unknown options to the host's tools."""
    word = flag.words[0]
    if flag.option is None and not word.startswith("-") and translate_msvc_flag(word) is not None:
        return _translate_msvc_flags(Flag(words=flag.words, option=OPTIONS["compiler-options"], value=word))
    if (flag.option and not flag.misspelt) or not word.startswith("-") or flag.has_variable:
        return None
    if forwards and not flag.misspelt:
        return None
    if not toolkit.known and not is_gcc_flag(word):
        message = f"{word} is not an option of any known nvcc"
        return replace_flag(
            rules.UNKNOWN_OPTION, message, [flag], fix="Look it up in nvcc --help.", severity="note"
        )
    return replace_flag(rules.UNKNOWN_OPTION, f"nvcc has no option {word}", _intended_flags(flag))


def _intended_flags(flag: Flag) -> list[Flag]:
    word = flag.words[0]
    if flag.option:
        return [Flag.of(flag.option.name, flag.value)]
    if word.startswith("-Wl,"):
        return [Flag.of("linker-options", word.removeprefix("-Wl,"))]
    return [Flag.of("compiler-options", word)] if is_gcc_flag(word) or translate_msvc_flag(word) else []


def check_availability(flag: Flag, toolkit: Toolkit) -> Correction | None:
    """Report an option that this toolkit has removed, does not have yet, or deprecates."""
    option = flag.option
    if option is None or flag.misspelt:
        return None
    if option.versions.ends_by(toolkit.version):
        return replace_flag(rules.UNSUPPORTED_OPTION, f"{toolkit} no longer has {flag}", fix=option.fix)
    if toolkit.version not in option.versions:
        return replace_flag(rules.UNSUPPORTED_OPTION, f"{toolkit} does not have {flag} yet")
    if option.deprecated:
        return replace_flag(rules.DEPRECATED_OPTION, f"{flag} is deprecated", fix=option.fix)
    return None


def check_value(flag: Flag, toolkit: Toolkit) -> Correction | None:
    """Report a value that is missing, or that this toolkit rejects."""
    option = flag.option
    if option is None or flag.misspelt or flag.has_variable:
        return None
    if option.takes == "nothing":
        message = f"{flag} takes no value"
        return (
            None
            if flag.value is None
            else replace_flag(rules.BAD_OPTION_VALUE, message, [Flag.of(option.name)])
        )
    value = flag.value or ""
    if _accepts(option, value, toolkit):
        return None
    corrected = _correct_value(option, value, toolkit)
    if not toolkit.known and option.choices and value not in option.choices and corrected is None:
        return None  # perhaps a value that is newer than the table
    allowed = ", ".join(choice for choice, versions in option.choices.items() if toolkit.version in versions)
    message = f"{toolkit} refuses {flag}" if value else f"{flag} lacks its value"
    if allowed or option.takes == "number":
        message += f": it takes {allowed or 'a number'}"
    return replace_flag(
        rules.BAD_OPTION_VALUE, message, [] if corrected is None else [Flag.of(option.name, corrected)]
    )


def _accepts(option: NvccOption, value: str, toolkit: Toolkit) -> bool:
    if option.choices:
        parts = value.split(",") if option.takes == "list" else [value]
        return all(part in option.choices and toolkit.version in option.choices[part] for part in parts)
    return value.isdecimal() if option.takes == "number" else bool(value) or option.takes == "list"


def _correct_value(option: NvccOption, value: str, toolkit: Toolkit) -> str | None:
    value = value.lower().replace("gnu++", "c++")
    value = (_BOOLEAN_SYNONYMS if "true" in option.choices else _SYNONYMS.get(option.name, {})).get(
        value, value
    )
    if _accepts(option, value, toolkit):
        return value
    if option.name == "std" and toolkit.max_cxx and value.startswith("c++"):
        return f"c++{toolkit.max_cxx}"
    return None


def check_portability(flag: Flag) -> Correction | None:
    """Report an option that nvcc accepts, but that makes the compile fail on Linux."""
    value = flag.value or ""
    match flag.name:
        case "compiler-options":
            return _translate_msvc_flags(flag)
        case "compiler-bindir" if _WINDOWS_PATH.match(value):
            return replace_flag(rules.BREAKS_COMPILE, f"{flag} names a compiler for Windows")
        case "library" if value.endswith(".lib"):
            library = Flag.of("library", value.replace(".lib,", ",").removesuffix(".lib"))
            return replace_flag(rules.BREAKS_COMPILE, f"{flag} names a library for Windows", [library])
        case "ptxas-options" if "-abi=no" in _split_list(value):
            rest = [item for item in _split_list(value) if item != "-abi=no"]
            return replace_flag(rules.BREAKS_COMPILE, "ptxas no longer has -abi=no", _with_items(flag, rest))
        case "dont-use-profile":
            return replace_flag(
                rules.BREAKS_COMPILE, f"with {flag}, nvcc cannot find its own headers and tools"
            )
    return None


def _translate_msvc_flags(flag: Flag) -> Correction | None:
    items = _split_list(flag.value or "")
    msvc = {item: gcc for item in items if (gcc := translate_msvc_flag(item)) is not None}
    if not msvc:
        return None
    translated = [word for item in items for word in msvc.get(item, [item])]
    return replace_flag(
        rules.BREAKS_COMPILE, f"only MSVC takes {' '.join(msvc)}", _with_items(flag, translated)
    )


def _split_list(value: str) -> list[str]:
    is_quoted = value.startswith('"') and value.count('"') == 2
    return re.findall(r'(?:"[^"]*"|[^\s,])+', value.strip('"') if is_quoted else value)


def _with_items(flag: Flag, items: list[str]) -> list[Flag]:
    return [Flag.of(flag.name, ",".join(items))] if flag.name and items else []


def check_conflicts(flags: Sequence[Flag]) -> Correction:
    """Report flags that are valid alone but conflict with each other."""
    last = {flag.name: flag for flag in flags if flag.name}
    return combine(_check_conflict(flag, last) or flag for flag in flags)


def _check_conflict(flag: Flag, last: dict[str, Flag]) -> Correction | None:
    if flag.option is None:
        return None
    winner = last[flag.option.name]
    if flag.option.takes != "list" and winner.value != flag.value:
        fix = "Use one -gencode for each architecture." if flag.name == "gpu-architecture" else ""
        return replace_flag(
            rules.CONFLICTING_OPTIONS, f"{flag} has no effect: {winner} comes after it", fix=fix
        )
    match flag.name:
        case "generate-line-info" if "device-debug" in last and "dopt" not in last:
            return replace_flag(
                rules.CONFLICTING_OPTIONS, f"{flag} has no effect beside {last['device-debug']}"
            )
        case "extensible-whole-program" if _is_relocatable(last):
            message = f"nvcc refuses {flag} for relocatable device code"
            return replace_flag(rules.CONFLICTING_OPTIONS, message, severity="error")
        case "dlink-time-opt" if _compiles_named_code(last):
            message = f"nvcc refuses {flag} beside -gencode or -code when it compiles"
            fix = "Ask for code=lto_NN instead, with -rdc=true."
            return replace_flag(rules.CONFLICTING_OPTIONS, message, fix=fix, severity="error")
    return None


def _is_relocatable(last: dict[str, Flag]) -> bool:
    rdc = last.get("relocatable-device-code")
    return "device-c" in last or (rdc is not None and rdc.value == "true")


def _compiles_named_code(last: dict[str, Flag]) -> bool:
    return ("compile" in last or "device-c" in last) and ("generate-code" in last or "gpu-code" in last)

"""Flags that are fine alone and wrong together."""

from collections.abc import Sequence

from forgeline.nvcc.corrections import Correction, joined, replaced
from forgeline.nvcc.flags import Flag
from forgeline.rules.nvcc import CONFLICTING_OPTIONS


def check_conflicts(flags: Sequence[Flag]) -> Correction:
    last = {flag.name: flag for flag in flags if flag.name}
    return joined(_conflict(flag, last) or flag for flag in flags)


def _conflict(flag: Flag, last: dict[str, Flag]) -> Correction | None:
    if flag.option is None:
        return None
    winner = last[flag.option.name]
    if flag.option.takes != "list" and winner.value != flag.value:
        fix = "Use one -gencode for each architecture." if flag.name == "gpu-architecture" else ""
        return replaced(CONFLICTING_OPTIONS, f"{flag} has no effect: {winner} comes after it", fix=fix)
    match flag.name:
        case "generate-line-info" if "device-debug" in last and "dopt" not in last:
            return replaced(CONFLICTING_OPTIONS, f"{flag} has no effect beside {last['device-debug']}")
        case "extensible-whole-program" if _is_relocatable(last):
            message = f"nvcc refuses {flag} for relocatable device code"
            return replaced(CONFLICTING_OPTIONS, message, severity="error")
        case "dlink-time-opt" if _compiles_named_code(last):
            message = f"nvcc refuses {flag} beside -gencode or -code when it compiles"
            fix = "Ask for code=lto_NN instead, with -rdc=true."
            return replaced(CONFLICTING_OPTIONS, message, fix=fix, severity="error")
    return None


def _is_relocatable(last: dict[str, Flag]) -> bool:
    rdc = last.get("relocatable-device-code")
    return "device-c" in last or (rdc is not None and rdc.value == "true")


def _compiles_named_code(last: dict[str, Flag]) -> bool:
    return ("compile" in last or "device-c" in last) and ("generate-code" in last or "gpu-code" in last)

"""-arch, -code and -gencode: which GPU code a line asks for, and whether a toolkit can make it."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from forgeline.cuda import TOOLKITS, Arch, Toolkit, Version, parse_archs
from forgeline.errors import InputError
from forgeline.findings import Finding
from forgeline.nvcc.corrections import Correction, joined, replaced
from forgeline.nvcc.flags import Flag
from forgeline.rules import nvcc as rules

_KEYWORDS = {"all": Version(11, 5), "all-major": Version(11, 5), "native": Version(11, 6)}
_TARGET = re.compile(r"\b(sm|compute|lto)_([1-9]\d{1,2}[af]?)\b", re.ASCII)
_GENCODE_FIELD = r'(?:arch=\w+|code=(?:\w+|\[[\w,]+\]|"[\w,]+"))'
_GENCODE = re.compile(rf"{_GENCODE_FIELD}(?:,{_GENCODE_FIELD})+")


@dataclass(frozen=True, kw_only=True)
class _Pair:
    """One piece of code, and the virtual architecture that it is compiled through."""

    virtual: Arch
    code: Arch
    lto: bool = False

    @property
    def flag(self) -> Flag:
        code = f"lto_{self.code.label}" if self.lto else self.code
        return Flag.of("generate-code", f"arch={self.virtual},code={code}")

    @property
    def is_valid(self) -> bool:
        if self.virtual.kind != "ptx" or (self.virtual.suffix == "a" and self.code.suffix != "a"):
            return False
        if self.code.kind == "ptx":
            return self.code.number == self.virtual.number
        return self.virtual.runs_on(self.code.capability)

    def fitted(self, toolkit: Toolkit) -> "_Pair":
        pair = replace(self, virtual=toolkit.replacement(self.virtual), code=toolkit.replacement(self.code))
        return pair if pair.is_valid else replace(pair, virtual=pair.code.ptx)


def unsupported_arch(arch: Arch, toolkit: Toolkit) -> Finding:
    """The finding for a target that the toolkit refuses, with its replacement. It has no place yet."""
    takers = [known for known in TOOLKITS if known.supports(arch)]
    fix = f"Use {toolkit.replacement(arch)}"
    if toolkit.dropped(arch):
        message = f"{toolkit} no longer compiles for {arch}"
        fix += f", or {takers[-1]}, the last with {arch}." if takers else "."
    elif takers:
        message = f"{toolkit} does not know {arch} yet"
        fix += f", or {takers[0]}, the first with {arch}."
    else:
        message = f"no known toolkit compiles for {arch}"
        fix += "."
    return rules.UNSUPPORTED_ARCH.finding(message, fix=fix)


def archs_of(flags: Sequence[Flag], toolkit: Toolkit) -> tuple[Arch, ...]:
    """The SASS and PTX that a line asks for. Empty where it leaves that to nvcc's default."""
    archs = {pair.code for flag in flags for pair in _pairs(flag, flags) if not pair.lto}
    if (flag := _last(flags, "gpu-architecture")) and not _last(flags, "gpu-code"):
        if flag.value in _KEYWORDS:
            archs.update(parse_archs(flag.value or "", toolkit))
        for arch in _targets(flag.value or ""):
            archs.update((arch, arch.ptx, arch.plain.ptx))
    return tuple(sorted(archs))


def check_codegen(flags: Sequence[Flag], toolkit: Toolkit) -> Correction:
    checked = joined(_check(flag, flags, toolkit) for flag in flags)
    once = (flag for at, flag in enumerate(checked.flags) if not _repeats(flag, checked.flags[:at]))
    return replace(checked, flags=tuple(once))


def _repeats(flag: Flag, earlier: Sequence[Flag]) -> bool:
    """Several dropped targets have one replacement, which the line may also hold already."""
    if flag.name != "generate-code" or not (pairs := _pairs(flag, ())):
        return False
    return set(pairs) <= {pair for other in earlier for pair in _pairs(other, ())}


def _check(flag: Flag, flags: Sequence[Flag], toolkit: Toolkit) -> Correction | Flag:
    if not flag.is_codegen or flag.is_computed:
        return flag
    if flag.name == "gpu-code" and (arch := _last(flags, "gpu-architecture")) and arch.is_computed:
        return flag
    if flag.name != "gpu-architecture":
        return _check_pairs(flag, flags, toolkit)
    code = _last(flags, "gpu-code")
    if code is None:
        return _check_arch(flag, toolkit)
    # With -code, it is judged as part of the pairs, and goes if they are rewritten.
    return flag if _check(code, flags, toolkit) is code else Correction()


def _check_arch(flag: Flag, toolkit: Toolkit) -> Correction | Flag:
    value = flag.value or ""
    if value in _KEYWORDS:
        if toolkit.version >= _KEYWORDS[value]:
            return flag
        instead = gencode_flags(toolkit.default_archs)
        return replaced(rules.BAD_OPTION_VALUE, f"{toolkit} does not have {flag} yet", instead)
    if not _TARGET.fullmatch(value):
        return replaced(
            rules.BAD_OPTION_VALUE, f"{flag} names no single architecture", _read_loosely(value, toolkit)
        )
    [arch] = _targets(value)
    if toolkit.supports(arch):
        return flag
    instead = (Flag.of("gpu-architecture", str(toolkit.replacement(arch))),)
    return Correction(flags=instead, findings=(unsupported_arch(arch, toolkit),))


def _check_pairs(flag: Flag, flags: Sequence[Flag], toolkit: Toolkit) -> Correction | Flag:
    pairs = _pairs(flag, flags)
    value = flag.value or ""
    if flag.name == "generate-code":
        well_formed, form = bool(_GENCODE.fullmatch(value)), "arch=compute_NN,code=sm_NN"
    else:
        well_formed, form = bool(_last(flags, "gpu-architecture")), "-arch=compute_NN -code=sm_NN"
    instead = tuple(pair.fitted(toolkit).flag for pair in pairs) or _read_loosely(value, toolkit)
    if not pairs or not well_formed:
        return replaced(rules.BAD_OPTION_VALUE, f"{flag} is not of the form {form}", instead)
    findings = tuple(finding for pair in pairs for finding in _faults(pair, toolkit))
    return Correction(flags=instead, findings=findings) if findings else flag


def _faults(pair: _Pair, toolkit: Toolkit) -> list[Finding]:
    if refused := [arch for arch in (pair.code, pair.virtual) if not toolkit.supports(arch)]:
        return [unsupported_arch(refused[0], toolkit)]
    if pair.is_valid:
        return []
    message = f"nvcc cannot make {pair.code} from {pair.virtual}"
    return [rules.BAD_OPTION_VALUE.finding(message, fix=f"Use {pair.fitted(toolkit).flag}.")]


def gencode_flags(archs: Iterable[Arch]) -> tuple[Flag, ...]:
    return tuple(_Pair(virtual=arch.ptx, code=arch).flag for arch in archs)


def _read_loosely(value: str, toolkit: Toolkit) -> tuple[Flag, ...]:
    """The flags for a value that was written for another tool, such as `75;80` or `compute_75,sm_75`."""
    try:
        archs = _targets(value) or parse_archs(value, toolkit)
    except InputError:
        return ()
    return gencode_flags(dict.fromkeys(toolkit.replacement(arch) for arch in archs))


def _pairs(flag: Flag, flags: Sequence[Flag]) -> list[_Pair]:
    value = flag.value or ""
    if flag.name == "generate-code":
        groups = re.split(r",(?=arch=)", value) if value.startswith("arch=") else [value]
        return [pair for group in groups for pair in _gencode_pairs(group)]
    if flag.name == "gpu-code" and (arch := _last(flags, "gpu-architecture")):
        return _paired(arch.value or "", value)
    return []


def _gencode_pairs(group: str) -> list[_Pair]:
    arch = re.search(r"arch=\w+", group)
    return _paired(arch[0], group.replace(arch[0], "")) if arch else []


def _paired(virtual: str, codes: str) -> list[_Pair]:
    return [
        _Pair(virtual=arch, code=_targets(code[0])[0], lto=code[1] == "lto")
        for arch in _targets(virtual)
        for code in _TARGET.finditer(codes)
    ]


def _targets(text: str) -> list[Arch]:
    return [Arch.parse(match[0].replace("lto_", "sm_")) for match in _TARGET.finditer(text)]


def _last(flags: Sequence[Flag], name: str) -> Flag | None:
    return next((flag for flag in reversed(flags) if flag.name == name), None)

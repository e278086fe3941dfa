"""Parses -arch, -code and -gencode, and checks that a toolkit can generate the GPU code they ask for."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from forgeline.cuda import TOOLKITS, Arch, Toolkit, Version, parse_archs
from forgeline.errors import InputError
from forgeline.findings import Finding
from forgeline.nvcc.checks import Correction, combine, replace_flag
from forgeline.nvcc.flags import Flag
from forgeline.rules import nvcc as rules
from forgeline.util.text import join_words

_KEYWORDS = {"all": Version(11, 5), "all-major": Version(11, 5), "native": Version(11, 6)}
_TARGET = re.compile(r"\b(sm|compute|lto)_([1-9]\d{1,2}[af]?)\b", re.ASCII)
_GENCODE_FIELD = r'(?:arch=\w+|code=(?:\w+|\[[\w,]+\]|"[\w,]+"))'
_GENCODE = re.compile(rf"{_GENCODE_FIELD}(?:,{_GENCODE_FIELD})+")


@dataclass(frozen=True, kw_only=True)
class _GencodePair:
    """A code target, and the virtual architecture that it is compiled from."""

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

    def adapt_to(self, toolkit: Toolkit) -> "_GencodePair":
        pair = replace(self, virtual=toolkit.replacement(self.virtual), code=toolkit.replacement(self.code))
        return pair if pair.is_valid else replace(pair, virtual=pair.code.ptx)


def unsupported_arch_finding(arch: Arch, toolkit: Toolkit, *, also: Iterable[Arch] = ()) -> Finding:
    """Return the finding, without a position, for a target that the toolkit rejects, and `also` others."""
    archs = sorted({arch, *also})
    supporting = [known for known in TOOLKITS if all(map(known.supports, archs))]
    names, these = join_words(archs, limit=8), arch if len(archs) == 1 else "them all"
    fix = f"Use {toolkit.replacement(arch)}"
    if toolkit.dropped(arch):
        message = f"{toolkit} no longer compiles for {names}"
        fix += f", or {supporting[-1]}, the last with {these}." if supporting else "."
    elif any(known.supports(arch) for known in TOOLKITS):
        message = f"{toolkit} does not know {names} yet"
        fix += f", or {supporting[0]}, the first with {these}." if supporting else "."
    else:
        message = f"no known toolkit compiles for {arch}"
        fix += "."
    return rules.UNSUPPORTED_ARCH.finding(message, fix=fix)


def requested_archs(flags: Sequence[Flag], toolkit: Toolkit) -> tuple[Arch, ...]:
    """Return the SASS and PTX targets that the flags ask for; empty if they rely on nvcc's default."""
    archs = {pair.code for flag in flags for pair in _parse_pairs(flag, flags) if not pair.lto}
    if (flag := _last_flag(flags, "gpu-architecture")) and not _last_flag(flags, "gpu-code"):
        if flag.value in _KEYWORDS:
            archs.update(parse_archs(flag.value or "", toolkit))
        for arch in _parse_targets(flag.value or ""):
            archs.update((arch, arch.ptx, arch.plain.ptx))
    return tuple(sorted(archs))


def check_codegen(flags: Sequence[Flag], toolkit: Toolkit) -> Correction:
    checked = combine(_check_flag(flag, flags, toolkit) for flag in flags)
    unique = (flag for at, flag in enumerate(checked.flags) if not _is_duplicate(flag, checked.flags[:at]))
    return replace(checked, flags=tuple(unique))


def _is_duplicate(flag: Flag, earlier: Sequence[Flag]) -> bool:
    """Return whether earlier flags cover this -gencode, as when dropped targets share a replacement."""
    if flag.name != "generate-code" or not (pairs := _parse_pairs(flag, ())):
        return False
    return set(pairs) <= {pair for other in earlier for pair in _parse_pairs(other, ())}


def _check_flag(flag: Flag, flags: Sequence[Flag], toolkit: Toolkit) -> Correction | Flag:
    if not flag.is_codegen or flag.has_variable:
        return flag
    if flag.name == "gpu-code" and (arch := _last_flag(flags, "gpu-architecture")) and arch.has_variable:
        return flag
    if flag.name != "gpu-architecture":
        return _check_pairs(flag, flags, toolkit)
    code = _last_flag(flags, "gpu-code")
    if code is None:
        return _check_arch(flag, toolkit)
    # With -code, -arch is checked as part of the pairs, and dropped if they are rewritten.
    return flag if _check_flag(code, flags, toolkit) is code else Correction()


def _check_arch(flag: Flag, toolkit: Toolkit) -> Correction | Flag:
    value = flag.value or ""
    if value in _KEYWORDS:
        if toolkit.version >= _KEYWORDS[value]:
            return flag
        replacement = gencode_flags(toolkit.default_archs)
        return replace_flag(rules.BAD_OPTION_VALUE, f"{toolkit} does not have {flag} yet", replacement)
    if not _TARGET.fullmatch(value):
        return replace_flag(
            rules.BAD_OPTION_VALUE, f"{flag} names no single architecture", _convert_arch_list(value, toolkit)
        )
    [arch] = _parse_targets(value)
    if toolkit.supports(arch):
        return flag
    replacement = (Flag.of("gpu-architecture", str(toolkit.replacement(arch))),)
    return Correction(flags=replacement, findings=(unsupported_arch_finding(arch, toolkit),))


def _check_pairs(flag: Flag, flags: Sequence[Flag], toolkit: Toolkit) -> Correction | Flag:
    pairs = _parse_pairs(flag, flags)
    value = flag.value or ""
    if flag.name == "generate-code":
        well_formed, form = bool(_GENCODE.fullmatch(value)), "arch=compute_NN,code=sm_NN"
    else:
        well_formed, form = bool(_last_flag(flags, "gpu-architecture")), "-arch=compute_NN -code=sm_NN"
    replacement = tuple(pair.adapt_to(toolkit).flag for pair in pairs) or _convert_arch_list(value, toolkit)
    if not pairs or not well_formed:
        return replace_flag(rules.BAD_OPTION_VALUE, f"{flag} is not of the form {form}", replacement)
    findings = tuple(finding for pair in pairs for finding in _check_pair(pair, toolkit))
    return Correction(flags=replacement, findings=findings) if findings else flag


def _check_pair(pair: _GencodePair, toolkit: Toolkit) -> list[Finding]:
    if unsupported := [arch for arch in (pair.code, pair.virtual) if not toolkit.supports(arch)]:
        return [unsupported_arch_finding(unsupported[0], toolkit)]
    if pair.is_valid:
        return []
    message = f"nvcc cannot make {pair.code} from {pair.virtual}"
    return [rules.BAD_OPTION_VALUE.finding(message, fix=f"Use {pair.adapt_to(toolkit).flag}.")]


def gencode_flags(archs: Iterable[Arch]) -> tuple[Flag, ...]:
    return tuple(_GencodePair(virtual=arch.ptx, code=arch).flag for arch in archs)


def _convert_arch_list(value: str, toolkit: Toolkit) -> tuple[Flag, ...]:
    """Convert a list written for another tool, such as `75;80` or `compute_75,sm_75`, to -gencode flags."""
    try:
        archs = _parse_targets(value) or parse_archs(value, toolkit)
    except InputError:
        return ()
    return gencode_flags(dict.fromkeys(toolkit.replacement(arch) for arch in archs))


def _parse_pairs(flag: Flag, flags: Sequence[Flag]) -> list[_GencodePair]:
    value = flag.value or ""
    if flag.name == "generate-code":
        groups = re.split(r",(?=arch=)", value) if value.startswith("arch=") else [value]
        return [pair for group in groups for pair in _parse_gencode_group(group)]
    if flag.name == "gpu-code" and (arch := _last_flag(flags, "gpu-architecture")):
        return _make_pairs(arch.value or "", value)
    return []


def _parse_gencode_group(group: str) -> list[_GencodePair]:
    arch = re.search(r"arch=\w+", group)
    return _make_pairs(arch[0], group.replace(arch[0], "")) if arch else []


def _make_pairs(virtual: str, codes: str) -> list[_GencodePair]:
    return [
        _GencodePair(virtual=arch, code=_parse_targets(code[0])[0], lto=code[1] == "lto")
        for arch in _parse_targets(virtual)
        for code in _TARGET.finditer(codes)
    ]


def _parse_targets(text: str) -> list[Arch]:
    return [Arch.parse(match[0].replace("lto_", "sm_")) for match in _TARGET.finditer(text)]


def _last_flag(flags: Sequence[Flag], name: str) -> Flag | None:
    return next((flag for flag in reversed(flags) if flag.name == name), None)

"""Recognise x86-64 instructions: where they start, and which instruction set they belong to.

Lengths are decoded by one regular expression, which is many times faster than a loop. It accepts only what
compilers emit, so data in a code section does not decode for long.
"""

import re
from collections.abc import Callable
from functools import cache
from typing import NamedTuple

LEVELS = {
    "SSSE3": 2, "SSE4.1": 2, "SSE4.2": 2, "POPCNT": 2,
    "AVX": 3, "MOVBE": 3, "F16C": 3, "BMI": 3, "FMA": 3, "AVX2": 3,
    "AVX-512": 4,
}  # fmt: skip
"""The microarchitecture level of each instruction set. conda-forge's baseline includes SSE3."""

LEAD_BYTES, TRAIL_BYTES = 192, 80
"""How much code before and after an instruction `decode_at` needs."""

_LONGEST = 15
_CLEAN_BYTES = 112  # decoding from a wrong offset falls into step long before this


class Instruction(NamedTuple):
    offset: int
    instruction_set: str
    mnemonic: str
    """Without the suffix for its operand type. Empty for the less common instructions."""


def _table(text: str) -> dict[int, str]:
    return {int(opcode, 16): name for opcode, name in (entry.split(":") for entry in text.split())}


def _opcodes(text: str) -> frozenset[int]:
    ranges = (entry.partition("-") for entry in text.split())
    return frozenset(n for low, _, high in ranges for n in range(int(low, 16), int(high or low, 16) + 1))


# By opcode map: 1 is 0F, 2 is 0F 38, and 3 is 0F 3A. The VEX and EVEX forms have a `v` in front.
_MNEMONICS = {
    1: _table(
        "10:mov 11:mov 28:mova 29:mova 2a:cvtsi2 2e:ucomi 2f:comi 51:sqrt 54:and 57:xor 58:add 59:mul 5c:sub "
        "5d:min 5e:div 5f:max 6e:mov 6f:movdq 77:zeroupper 7e:mov 7f:movdq d4:paddq d6:movq db:pand eb:por "
        "ef:pxor fa:psubd fe:paddd"
    ),
    2: _table(
        "00:pshufb 17:ptest 18:broadcastss 19:broadcast 1e:pabsd 20:pmovsxbw 25:pmovsxdq 29:pcmpeqq "
        "30:pmovzxbw 37:pcmpgtq 39:pmins 3d:pmaxs 40:pmull 58:pbroadcastd 59:pbroadcastq 7c:pbroadcast "
        "98:fmadd132 99:fmadd132 a8:fmadd213 a9:fmadd213 b8:fmadd231 b9:fmadd231"
    ),
    3: _table("0f:palignr 16:pextr 22:pinsr 25:pternlog 38:inserti 39:extracti 63:pcmpistri"),
}
_LEGACY_SETS = {
    2: {"SSSE3": _opcodes("00-0b 1c-1e"), "SSE4.2": _opcodes("37"), "SSE4.1": _opcodes("10-17 20-35 38-41")},
    3: {"SSSE3": _opcodes("0f"), "SSE4.2": _opcodes("60-63"), "SSE4.1": _opcodes("08-0e 14-22 40-42")},
}
_VEX_SETS = {
    2: {
        "BMI": _opcodes("f2-f7"),
        "FMA": _opcodes("96-bf"),
        "F16C": _opcodes("13"),
        "AVX2": _opcodes("16 36 45-47 58-5a 78 79 8c 8e 90-93"),
    },
    3: {"BMI": _opcodes("f0"), "F16C": _opcodes("1d"), "AVX2": _opcodes("00-02 38 39 46")},
}
_INTEGER_OPCODES = {  # AVX2 on 256 bits, AVX on 128
    1: _opcodes("60-6d 70-76 d1-d5 d7-e5 e8-ef f1-fe"),
    2: _opcodes("00-0b 1c-2b 30-40"),
    3: _opcodes("0e 0f 42 4c"),
}
_LEGACY = re.compile(
    rb"[\x2e\x3e\x64\x65\x67]?([\x66\xf2\xf3]{0,2})[\x40-\x4f]?\x0f([\x38\x3a\xa2\xb8])(.?)", re.DOTALL
)
_VEX = re.compile(rb"[\x2e\x3e\x64\x65\x67]?(\xc5..|\xc4...|\x62....)", re.DOTALL)


def byte_class(test: Callable[[int], object]) -> bytes:
    """A regular expression for the bytes that pass a test."""
    return b"[%s]" % b"".join(b"\\x%02x" % byte for byte in range(256) if test(byte))


def decode_at(code: bytes, offset: int, *, starts_section: bool, ends_section: bool) -> Instruction | None:
    """The instruction that covers `offset`, if it is CPUID or beyond the baseline, and lies in real code."""
    run = _run_of_instructions()
    start = max(offset - LEAD_BYTES, 0)
    is_in_step = starts_section and start == 0
    while True:
        if not is_in_step and offset - start < _CLEAN_BYTES:
            return None
        end = _end_of(run, code, start, offset)
        if offset - end < _LONGEST:
            break
        start, is_in_step = end + 1, False
    if not (instruction := _identify(code, end)):
        return None
    limit = min(end + TRAIL_BYTES, len(code))
    reached = _end_of(run, code, end, limit)
    is_clean = reached > end and limit - reached < _LONGEST and (ends_section or limit - end == TRAIL_BYTES)
    return instruction if is_clean else None


def _end_of(run: re.Pattern[bytes], code: bytes, start: int, limit: int) -> int:
    return found.end() if (found := run.match(code, start, limit)) else start


def _identify(code: bytes, offset: int) -> Instruction | None:
    if found := _VEX.match(code, offset):
        return Instruction(offset, *_identify_vex(found[1]))
    if not (found := _LEGACY.match(code, offset)):
        return None
    prefixes, escape, opcode = found[1], found[2], int.from_bytes(found[3])
    if escape in b"\xa2\xb8":
        name = "cpuid" if escape == b"\xa2" else "popcnt"
        return Instruction(offset, name.upper(), name)
    table = 2 if escape == b"\x38" else 3
    if table == 2 and opcode in (0xF0, 0xF1):
        return Instruction(offset, *(("SSE4.2", "crc32") if b"\xf2" in prefixes else ("MOVBE", "movbe")))
    sets = (name for name, opcodes in _LEGACY_SETS[table].items() if opcode in opcodes)
    return next((Instruction(offset, name, _MNEMONICS[table].get(opcode, "")) for name in sets), None)


def _identify_vex(head: bytes) -> tuple[str, str]:
    table, opcode = 1 if head[0] == 0xC5 else head[1] & 7, head[-1]
    is_wide = head[-2] & 4
    name = "zeroall" if (table, opcode) == (1, 0x77) and is_wide else _MNEMONICS.get(table, {}).get(opcode)
    mnemonic = f"v{name}" if name else ""
    if head[0] == 0x62:  # in map 2, another prefix than 66 makes it another instruction
        return "AVX-512", "" if table == 2 and head[2] & 3 != 1 else mnemonic
    if is_wide and opcode in _INTEGER_OPCODES.get(table, ()):
        return "AVX2", mnemonic
    sets = (name for name, opcodes in _VEX_SETS.get(table, {}).items() if opcode in opcodes)
    return next(sets, "AVX"), mnemonic


def _any_of(text: str) -> bytes:
    return byte_class(_opcodes(text).__contains__)


def _operand() -> bytes:
    """A ModRM byte with its SIB byte and displacement."""

    def modrm(mode: int, *registers: int) -> bytes:
        return byte_class(lambda byte: byte >> 6 == mode and byte & 7 in registers)

    plain = (0, 1, 2, 3, 6, 7)
    no_base, base = byte_class(lambda byte: byte & 7 == 5), byte_class(lambda byte: byte & 7 != 5)
    forms = (
        rb"[\xc0-\xff]",
        modrm(1, *plain, 5) + b".",
        modrm(1, 4) + b"..",
        modrm(0, *plain),
        modrm(0, 5) + b"....",
        modrm(2, *plain, 5) + b"....",
        modrm(2, 4) + b".....",
        modrm(0, 4) + b"(?:%s|%s....)" % (base, no_base),
    )
    return b"(?:%s)" % b"|".join(forms)


@cache
def _run_of_instructions() -> re.Pattern[bytes]:
    """Matches as many whole instructions as there are."""
    operand, is_test = _operand(), b"(?=%s)" % byte_class(lambda byte: byte >> 3 & 7 == 0)
    is_not_test = b"(?=%s)" % byte_class(lambda byte: byte >> 3 & 7 > 1)
    with_byte = _any_of("70-73 c2 c4-c6")

    def with_immediate(size: int) -> bytes:
        starts = (
            _any_of("69 81 c7") + operand,
            _any_of("05 0d 15 1d 25 2d 35 3d 68 a9"),
            rb"(?<![\x48-\x4f])[\xb8-\xbf]",
            rb"\xf7" + is_test + operand,
        )
        return b"(?:%s).{%d}" % (b"|".join(starts), size)

    escaped = (
        _any_of("0d 10-1f 28-2f 40-6f 74-76 7c-7f 90-9f a3 a5 ab ad-b1 b3 b6-b8 bb-c1 c3 c7 d0-fe") + operand,
        rb"[\x80-\x8f]....",
        _any_of("70-73 a4 ac ba c2 c4-c6") + operand + b".",
        _any_of("05 0b 31 77 a2 c8-cf"),
        rb"\x01[\xc0-\xff]",
        rb"\x38." + operand,
        rb"\x3a." + operand + b".",
    )
    arithmetic = "01-03 08-0b 10-13 18-1b 20-23 28-2b 30-33 38-3b"
    ordinary = (
        _any_of(f"{arithmetic} 63 84-8b 8d 8f d0-d3 d8-df fe ff") + operand,
        rb"\x0f(?:%s)" % b"|".join(escaped),
        _any_of("6b 80 83 c0 c1 c6") + operand + b".",
        _any_of("04 0c 14 1c 24 2c 34 3c 6a 70-7f a8 b0-b7 e3 eb") + b".",
        rb"[\xe8\xe9]....",
        _any_of("50-5f 90-99 9b-9f a4-a7 aa-af c3 c9 cc f4 f5 f8 f9 fc fd"),
        with_immediate(4),
        rb"(?<=[\x48-\x4f])[\xb8-\xbf].{8}",
        rb"\xf6" + is_test + operand + b".",
        rb"[\xf6\xf7]" + is_not_test + operand,
        rb"\x00(?!\x00)" + operand,
    )
    # The byte after C4 or 62 names the opcode map, and in EVEX the next one has a fixed bit.
    fixed = byte_class(lambda byte: byte & 4)

    def vector_prefix(*tables: int) -> bytes:
        vex = byte_class(lambda byte: byte & 31 in tables and byte & 31 < 4)
        evex = byte_class(lambda byte: byte & 15 in tables)
        return rb"(?:\xc4%s.|\x62%s%s.)" % (vex, evex, fixed)

    without_byte = _any_of("10-17 28-2f 41-4b 50-6f 74-76 78-7f 90-93 98 99 ae d0-fe")
    vector = (
        rb"(?:\xc5.|%s)(?:%s%s|%s%s.|\x77)" % (vector_prefix(1), without_byte, operand, with_byte, operand),
        vector_prefix(2, 5, 6) + b"." + operand,
        vector_prefix(3) + b"." + operand + b".",
    )
    forms = (
        rb"[\x2e\x3e\x64\x65\x67\xf0]{0,3}\x66[\x40-\x47]?" + with_immediate(2),
        rb"[\xb8-\xbf]....",  # first, or the lookbehinds would see the instruction before
        rb"[\x2e\x3e\x64-\x67\xf0\xf2\xf3]{0,12}[\x40-\x4f]?(?:%s)" % b"|".join(ordinary),
        rb"[\x2e\x3e\x64\x65\x67]?(?:%s)" % b"|".join(vector),
    )
    return re.compile(b"(?:(?>%s))*" % b"|".join(forms), re.DOTALL)

"""Instruction sets, compared with objdump on generated code."""

import io
import random
import re
import struct
import subprocess

import pytest

from forgeline.binary import x86
from forgeline.binary.reader import read_binary
from support.binaries import cc as cc

pytestmark = pytest.mark.real

TARGETS = ("nocona", "x86-64-v2", "sandybridge", "x86-64-v3", "znver2", "x86-64-v4", "icelake-server")
TYPES = ("float", "double", "int", "short", "unsigned char", "long", "unsigned")
BODIES = (
    "for (int i = 0; i < n; i++) a[i] = a[i] * b[i] + {k};",
    "for (int i = 0; i < n; i++) a[i] = a[i] > b[i] ? a[i] : b[i];",
    "for (int i = 0; i < n; i++) a[0] += b[i] * {k};",
    "for (int i = 0; i < n; i++) a[i] = b[n - i] - b[i * 2];",
    "a[0] = __builtin_popcountl(b[{k}]);",
    "a[0] = (long) b[1] << n;",
    "a[n] = n * {k}4242424242L;",
    "switch (n) {{ case 1: a[1] = 3; break; case 2: a[{k}] = b[0]; break; case 7: a[2] /= b[3]; }}",
)
LEVEL_3 = re.compile(
    r"v|k(mov|or|and|xor|xnor|not|shift|unpck)|andn$|bextr|bls|bzhi|mulx|rorx|s[ah][lr]x|movbe"
)
LEVEL_2 = re.compile(
    r"popcnt|pshufb|palignr|pabs|ph(add|sub)|pmov[sz]x|pm(in|ax)(s[bd]|u[wd])|pmulld|pmuldq|p(ins|ext)r[bdq]"
    r"|pcmp(eq|gt)q|p?blend|packusdw|insertps|extractps|ptest|round|pmaddubsw"
)
LOOP = "void scale(float *a, int n) { for (int i = 0; i < n; i++) a[i] = a[i] * n + i; }\n"
CPUID = "#include <cpuid.h>\nint ask(void) { unsigned a, b, c, d; __cpuid(1, a, b, c, d); return c; }\n"


def functions(seed, count):
    pick = random.Random(seed)
    return "".join(
        f"void f{n}({(t := pick.choice(TYPES))} *restrict a, {t} *restrict b, int n) "
        f"{{ {pick.choice(BODIES).format(k=pick.randrange(2, 99))} }}\n"
        for n in range(count)
    )


def build(cc, source, *flags):
    return cc.run("gcc", "-shared", "-fPIC", "-O3", cc.file(source, ".c"), *flags)


def read(data):
    return read_binary("lib/libk.so", io.BytesIO(data)).cpu


def disassemble(cc, data):
    """{address: (bytes, mnemonic, level)} for .text."""
    command = [cc.prefix / "bin/x86_64-conda-linux-gnu-objdump", "-dwj.text", cc.file(data)]
    text = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    listed = {}
    for address, digits, name in re.findall(r"^ *(\w+):\t([\w ]+)\t(?:\{\w+\} )?(\S+)", text, re.MULTILINE):
        code = bytes.fromhex(digits)
        level = 4 if code[0] == 0x62 else 3 if LEVEL_3.match(name) else 2 if LEVEL_2.match(name) else 1
        listed[int(address, 16)] = code, name, level
    return listed


@pytest.mark.parametrize(
    "seed", [*range(21), *(pytest.param(n, marks=pytest.mark.full) for n in range(21, 280))]
)
def test_levels_boundaries_and_examples_agree_with_objdump(cc, seed):
    flags = (
        f"-march={TARGETS[seed % len(TARGETS)]}",
        random.Random(seed).choice(["-O1", "-O2", "-O3", "-Os"]),
    )
    data = build(cc, functions(seed, 2 + seed % 11), *flags)
    listed, cpu = disassemble(cc, data), read(data)
    assert cpu.required_level == max(level for _, _, level in listed.values())
    if cpu.example:
        name, _, address = cpu.example.partition(" at ")
        _, mnemonic, level = listed[int(address, 16)]
        assert level == cpu.required_level
        assert name == "the instruction" or mnemonic.startswith(name)
    text, first = b"".join(code for code, _, _ in listed.values()), min(listed)
    for address, (_, mnemonic, level) in listed.items():
        start = max(address - first - x86.LEAD_BYTES, 0)
        found = x86.decode_at(
            text[start:], address - first - start, starts_section=not start, ends_section=True
        )
        assert (x86.LEVELS[found.instruction_set] if found else 1) == level, (hex(address), mnemonic)


def test_data_and_operands_that_look_like_instructions_are_not_taken_for_any(cc):
    noise = cc.file(random.Random(1).randbytes(50_000))
    source = (
        f'__asm__(".text\\n.incbin \\"{noise}\\"");\n'
        + "".join(f"long c{n}(void) {{ return 0xc158487cf162{n:02x}L; }}\n" for n in range(40))
        + "long d(void) { return 0x77f8c5a20f77f8c5L; }\n"
    )
    cpu = read(build(cc, source))
    assert (cpu.required_level, cpu.checks_processor) == (1, False)


@pytest.mark.parametrize(
    "dispatch",
    [
        CPUID,
        'int ask(void) { return __builtin_cpu_supports("avx2"); }',
        '__attribute__((target_clones("avx2", "default"))) int twice(int n) { return 2 * n; }',
        "int av_get_cpu_flags(void); int ask(void) { return av_get_cpu_flags(); }",
    ],
)
def test_code_behind_a_check_needs_nothing(cc, dispatch):
    fast = f'__attribute__((target("avx2"))) {LOOP}'
    assert read(build(cc, fast + "int sched_getcpu(void); int at(void) { return sched_getcpu(); }")).example
    cpu = read(build(cc, fast + dispatch))
    assert (cpu.required_level, cpu.checks_processor) == (1, True)


def test_a_function_that_is_named_for_its_instruction_set_is_the_callers_to_choose(cc):
    assert read(build(cc, LOOP.replace("scale", "scale_avx2"), "-mavx2")).required_level == 1


def test_a_check_does_not_excuse_a_binary_that_is_avx_throughout(cc):
    cpu = read(build(cc, CPUID + functions(0, 200), "-march=haswell"))
    assert (cpu.required_level, cpu.checks_processor) == (3, True)


def test_a_large_binary_is_sampled_to_its_end(cc):
    padding = '__asm__(".text\\n.fill 3000000, 1, 0x90");\n'
    kernel = '__asm__(".text\\n.rept 30000\\nvaddps %zmm1, %zmm2, %zmm3\\n.endr");\n'
    assert read(build(cc, padding + kernel)).instruction_sets == ("AVX-512",)


def test_the_note_that_the_loader_enforces_counts_despite_a_check(cc):
    cpu = read(build(cc, CPUID, "-Wl,-z,x86-64-v3"))
    assert (cpu.required_level, cpu.is_marked) == (3, True)


def test_damaged_headers_and_code_never_crash(cc):
    data, pick = build(cc, LOOP, "-march=haswell", "-Wl,-z,x86-64-v2"), random.Random(0)
    [sections] = struct.unpack_from("<Q", data, 40)
    levels = set()
    for _ in range(200):
        changed = bytearray(data)
        for _ in range(4):
            at = pick.choice([pick.randrange(16, 800), pick.randrange(sections, len(data))])
            changed[at] = pick.choice([0, 0xFF, pick.randrange(256)])
        levels.add(read(bytes(changed)).required_level)
    assert {1, 3} <= levels <= {1, 2, 3, 4}

"""x86-64 microarchitecture levels: the one that a package declares, and those that compiler flags ask for."""

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass

from forgeline.findings import Severity
from forgeline.model.outputs import Output
from forgeline.model.specs import spec_name

LEVEL_PACKAGES = ("_x86_64-microarch-level", "x86_64-microarch-level")

# As GCC, clang, Intel's compilers and archspec spell them. A processor with only AVX counts as level 3,
# since no lower level promises AVX.
_PROCESSORS = {
    2: r"x86.64.v2|core2|penryn|nehalem|corei7|westmere|silvermont|goldmont(.plus)?|tremont"
    r"|sse4\.?[12]|ssse3",
    3: r"x86.64.v3|(sandy|ivy)bridge|corei7-avx|core-avx(2|-i)|haswell|broadwell|skylake|avx2?"
    r"|(alder|raptor|meteor|arrow|lunar)lake|(znver|zen)[1-3]?|bdver\d|btver2|excavator",
    4: r"x86.64.v4|(skylake|core|common).avx512|(sapphire|emerald|granite)rapids|(znver|zen)[4-9]|knl|knm"
    r"|(cannon|ice|cascade|cooper|tiger|rocket)lake(.client|.server)?",
}
_WITHOUT_AVX2 = re.compile(r"(sandy|ivy)bridge")
_EXTENSIONS = {
    2: r"ssse3|sse4(\.[12])?|popcnt",
    3: r"avx2?|fma|f16c|bmi2?|lzcnt|movbe",
    4: r"avx512\w+|avx10\S*",
}

_FLAG = re.compile(
    r"""(?<![\w-])(?:
        (?:-march=|-mcpu=|-C\ ?target-cpu=|-x(?=[A-Z]|host))(?P<processor>\w[\w.-]*)
        |-m(?P<extension>[\w.]+)
    )(?![\w=-])""",
    re.VERBOSE,
)
_NATIVE_OPTION = re.compile(
    r"""(?<![\w-])(?:
        -D\ ?(?!\w{0,40}(?:CUDA|GPU|HIP|NO_|DISABLE))(?:
            (?:
                (?:GGML|LLAMA|WHISPER|\w{0,40}(?:ARCH|CPU|OPTIMI[SZ]E(?:_FOR)?))_NATIVE
                |(?:\w{1,40}_)?NATIVE_(?:ARCH|CPU|OPT|INSTRUCTIONS)\w{0,20}
                |(?:USE_|ENABLE_)?NATIVE
            )(?::BOOL)?=(?:ON|TRUE|YES|1)
            |[\w-]{0,40}(?:ARCH|ARCHITECTURE|BASELINE|SIMD)(?::STRING)?=native
        )
        |--enable-(?:march|arch)-native
    )(?![\w=-])""",
    re.IGNORECASE | re.VERBOSE,
)
_INSTRUCTION_SET = re.compile(
    r"avx|(?<![a-z])(?:s?sse_?\d|fma\d?(?![a-z])|bmi2|popcnt|x86.64.v[2-4]|v[234]_?(?:cpu|isa)|zen\d|znver"
    r"|mc3(?![a-z\d])|skx|amx)|nehalem|(?:sandy|ivy)bridge|haswell|broadwell|piledriver|sapphirerapids"
    r"|(?:sky|ice|alder|cascade|cooper|cannon)lake",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class CpuFlag:
    text: str
    level: int | None
    """None for a flag that builds for whichever processor runs the build."""

    @property
    def effect(self) -> str:
        if self.level is None:
            return "builds for the build machine's processor"
        return f"builds for x86-64-v{self.level} processors only"

    @property
    def fix(self) -> str:
        if self.level is None:
            return "Remove it. For newer processors, build a variant with x86_64-microarch-level."
        return f"Remove it, or add `x86_64-microarch-level {self.level}.*` to the build requirements."

    def severity(self, declared: int) -> Severity | None:
        """How bad it is in a package that declares this level. None if it is fine."""
        if self.level is None:  # a declared level holds only while the build machine has no higher one
            return "warning" if declared == 1 else "note" if declared < 4 else None
        return severity_of(self.level) if self.level > declared else None


def severity_of(level: int) -> Severity:
    """How bad it is to need a level without declaring it. Processors below level 2 are all but gone."""
    return "warning" if level > 2 else "note"


def cpu_flags(text: str, *, is_x86: bool = True) -> Iterator[CpuFlag]:
    """The compiler flags and build options in a text that ask for more than the baseline."""
    for found in _FLAG.finditer(text):
        processor = (found["processor"] or "").lower()
        if processor in ("native", "host"):
            yield CpuFlag(found[0], None)
        elif is_x86 and not found[0].startswith("-mcpu"):  # on x86, that only tunes
            level = _level(processor, _PROCESSORS) if processor else _level(found["extension"], _EXTENSIONS)
            if level > 1:
                yield CpuFlag(found[0], level)
    for found in _NATIVE_OPTION.finditer(text):
        yield CpuFlag(found[0], None)


def worst_flag(flags: Iterable[CpuFlag]) -> CpuFlag | None:
    return max(flags, key=lambda flag: flag.level or 5, default=None)


def binding_flag(text: str, *, is_x86: bool = True) -> CpuFlag | None:
    """The worst flag of one command. A fixed level is fine for a file or target that is named for it."""
    flag = worst_flag(cpu_flags(text, is_x86=is_x86))
    return None if flag and flag.level and names_instruction_set(text) else flag


def names_instruction_set(text: str) -> bool:
    """Whether a name such as `libfoo_avx2.so` says that it is one of several builds to choose from."""
    return _INSTRUCTION_SET.search(_FLAG.sub("", text)) is not None


def declared_level(specs: Iterable[str], variant: Mapping[str, str]) -> int:
    """The level that requirements or the `microarch_level` variant key promise; 1 if they promise none."""
    levels = [1, *map(_level_of_spec, specs)]
    if (key := variant.get("microarch_level", "")) in ("2", "3", "4"):
        levels.append(int(key))
    return max(levels)


def level_of_outputs(outputs: Iterable[Output]) -> int:
    """The highest level that any of these rendered outputs declares."""
    listed = ((output.requirements, output.config) for output in outputs)
    levels = (declared_level((*r.build, *r.host, *r.run, *r.constraints), config) for r, config in listed)
    return max(levels, default=1)


def _level_of_spec(spec: str) -> int:
    name = spec_name(spec)
    rest = spec.lower().partition(name)[2] if name else ""
    if name in LEVEL_PACKAGES:
        found = re.match(r"""\s*(?:\[version=['"]?)?(>=|==?|>)?\s*([1-4])""", rest)
        return min(int(found[2]) + (found[1] == ">"), 4) if found else 1
    if name == "__archspec":  # its build string names a processor, or several
        names = re.findall(r"[a-z]\w+", rest.replace("build=", "").replace("version=", ""))
        return min((2 if _WITHOUT_AVX2.match(n) else _level(n, _PROCESSORS) for n in names), default=1)
    return 1


def _level(name: str, patterns: Mapping[int, str]) -> int:
    return next((level for level, pattern in patterns.items() if re.fullmatch(pattern, name)), 1)

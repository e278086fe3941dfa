"""Find the GPU architectures that an output's variant keys and scripts name."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from forgeline.check import batch
from forgeline.check.outputs import VariantOutput
from forgeline.check.positions import Position, key_position
from forgeline.check.scripts import ONLY_TEXT, Script
from forgeline.check.shell import UNKNOWN, ShellStep
from forgeline.cuda import TOOLKITS, Arch, Toolkit, parse_archs
from forgeline.errors import InputError

_READ_BY_TOOLS = ("CUDAARCHS", "TORCH_CUDA_ARCH_LIST", "NVCC_PREPEND_FLAGS", "NVCC_APPEND_FLAGS", "CUDAFLAGS")
_STANDARD_NAMES = ("CUDAARCHS", "CMAKE_CUDA_ARCHITECTURES", "TORCH_CUDA_ARCH_LIST")
_LIST_NAME = re.compile(
    r"(?!(.*[_-])?(min|max|minimum|maximum|skip|exclude|excluded|disabled?)([_-]|$))"
    r"(.*(cuda|nvcc|gpu|sm).*(arch|capabilit|gencode|compute).*|.*compute.?cap.*|.*gpu.?targets?"
    r"|.*(cuda|gpu)(.*[_-])?(sms?|ccs?)|sms|archs)",
    re.IGNORECASE,
)
_SETTING = re.compile(r"(?:^|\s)(?:-D|--)?([\w-]+)(?::[A-Z]+)?=((?:(?!\s-|\s\w+=).)*)", re.DOTALL)
_SPACED_OPTION = re.compile(r"(?<!\S)(--[\w-]+) (?=\d|sm_)")
_FLAG = re.compile(r"(?<![\w])(?:arch|code|gpu-architecture)[= ]+[\\\"'\[]*((?:(?:sm|compute)_\w+,?)+)")
_KOKKOS = re.compile(r"(?:kepler|maxwell|pascal|volta|turing|ampere|ada|hopper|blackwell)(\d{2,3})\b", re.I)
_ON = re.compile(r"(on|true|yes|y|1)\b", re.IGNORECASE)


@dataclass(frozen=True, kw_only=True)
class NamedArch:
    arch: Arch
    position: Position
    is_certain: bool
    """Whether nvcc surely gets it. A project may filter what is given to an option of its own."""


def named_archs(package: VariantOutput, toolkit: Toolkit) -> Iterator[NamedArch]:
    for name, value in package.output.config.items():
        # If a script reads the key, its trace shows what becomes of the value.
        if name in package.variant.pins.keys and not any(script.reads(name) for script in package.scripts):
            for _, arch, _ in _archs_in(f"{name}={value}", toolkit):
                position = key_position(package.variant, package.output, name)
                yield NamedArch(arch=arch, position=position, is_certain=False)
    for script in package.scripts:
        if script.file and script.file.suffix == ".bat":
            yield from _in_batch_script(script, script.file, toolkit)
        for text, steps, is_reached in (*_commands(script), *_variables(package, script)):
            for word, arch, is_standard in _archs_in(text, toolkit):
                position = _origin(package, script, steps, word)
                yield NamedArch(arch=arch, position=position, is_certain=is_reached and is_standard)


def _in_batch_script(script: Script, file: Path, toolkit: Toolkit) -> Iterator[NamedArch]:
    """None is certain, since only the plain parts of the language are followed."""
    trace = batch.trace(script.text, script.environment)
    texts = [
        *trace.commands,
        *(f"{name}={trace.variables[name]}" for name in _READ_BY_TOOLS if name in trace.variables),
    ]
    for word, arch, _ in (found for text in texts for found in _archs_in(text, toolkit)):
        pattern = rf"^(?!\s*(rem\b|::)).*{_number_pattern(word)}"
        lines = enumerate(script.text.splitlines(), 1)
        if line := next((number for number, text in lines if re.search(pattern, text, re.IGNORECASE)), None):
            yield NamedArch(arch=arch, position=Position(file, line), is_certain=False)


def _commands(script: Script) -> Iterator[tuple[str, Sequence[ShellStep], bool]]:
    steps = script.trace.steps
    for count, step in enumerate(steps, 1):
        # A test of the CUDA version that cannot be followed is most likely the right one.
        is_guarded = re.search(r"cuda|nvcc", " ".join(step.guards), re.IGNORECASE)
        if step.arguments and step.arguments[0] not in ONLY_TEXT and not is_guarded:
            yield " ".join(step.arguments), steps[:count], not step.guards


def _variables(package: VariantOutput, script: Script) -> Iterator[tuple[str, Sequence[ShellStep], bool]]:
    """Those that the script leaves for other programs to read."""
    steps, variables = script.trace.steps, script.trace.variables
    for name in sorted({*script.trace.exported, *_READ_BY_TOOLS} & set(variables)):
        setters = [count for count, step in enumerate(steps, 1) if name in step.assigns]
        is_own = name in _READ_BY_TOOLS or (
            (setters or name not in package.variant.pins.keys) and not script.reads(name)
        )
        is_overridden = name == "CUDAARCHS" and "CMAKE_CUDA_ARCHITECTURES=" in script.words.replace(
            ":STRING", ""
        )
        if is_own and not is_overridden:
            yield f"{name}={variables[name]}", steps[: max(setters, default=0)], name in _READ_BY_TOOLS


def _origin(package: VariantOutput, script: Script, steps: Sequence[ShellStep], word: str) -> Position:
    """The variant key, or else the last line before its use, that has the architecture's number."""
    pattern = _number_pattern(word)
    for name, key in package.variant.pins.keys.items():
        is_used = name in package.output.config or name in _STANDARD_NAMES or script.reads(name)
        if is_used and _LIST_NAME.fullmatch(name) and any(re.search(pattern, value) for value in key.texts):
            return key_position(package.variant, package.output, name)
    for step in reversed(steps):
        if any(re.search(pattern, token.text) for token in step.words):
            return script.position_in(step, pattern)
    return script.position_in(steps[-1], pattern) if steps else package.find(text=pattern)


def _number_pattern(word: str) -> str:
    """Matches the number of a word such as `sm_80`, but not within a longer number."""
    return rf"(?<![\d.]){re.escape(word.rpartition('_')[2])}(?![\d.])"


def _archs_in(text: str, toolkit: Toolkit) -> Iterator[tuple[str, Arch, bool]]:
    """Each with the word that names it, and whether nvcc, CMake or PyTorch reads that word."""
    for flag in _FLAG.finditer(text):
        for word in re.findall(r"(?:sm|compute)_[1-9]\d{1,2}[af]?\b", flag[1]):
            yield word, Arch.parse(word), True
    for name, value in _SETTING.findall(_SPACED_OPTION.sub(r"\1=", text)):
        if name.upper().startswith("KOKKOS_ARCH"):
            numbers = _KOKKOS.findall(name if _ON.match(value) else value)
            yield from ((number, Arch(number=int(number)), False) for number in numbers)
        elif _LIST_NAME.fullmatch(name) or re.match(r"(sm|compute)_\d", value):
            yield from _archs_in_list(value, toolkit, is_standard=name.upper() in _STANDARD_NAMES)


def _archs_in_list(text: str, toolkit: Toolkit, *, is_standard: bool) -> Iterator[tuple[str, Arch, bool]]:
    """In a project's own option, a number counts only if some toolkit knows it."""
    for word in re.findall(r"[^\s;,\"'\\]+", text):
        with suppress(InputError):
            for arch in parse_archs(word, toolkit) if UNKNOWN not in word else ():
                if is_standard or any(known.supports(arch) for known in TOOLKITS):
                    yield word, arch, is_standard

"""Check that a variant's toolkit supports the GPU architectures that its keys and scripts name."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace

from forgeline import nvcc
from forgeline.check.context import CheckContext
from forgeline.check.outputs import VariantOutput
from forgeline.check.positions import Position, key_position
from forgeline.check.scripts import Script
from forgeline.check.shell import UNKNOWN, ShellStep
from forgeline.cuda import TOOLKITS, Arch, Toolkit, parse_archs
from forgeline.errors import InputError
from forgeline.findings import Finding

_STANDARD_NAMES = ("CUDAARCHS", "CMAKE_CUDA_ARCHITECTURES", "TORCH_CUDA_ARCH_LIST")
_READ_BY_NVCC = ("NVCC_PREPEND_FLAGS", "NVCC_APPEND_FLAGS", "CUDAFLAGS")
_LIST_NAME = re.compile(
    r"(?!.*(min|max|skip|exclude))(.*(cuda|nvcc|gpu|sm).*(arch|capabilit|gencode|compute).*|sms|archs)",
    re.IGNORECASE,
)
_SETTING = re.compile(r"(?:^|\s)(?:-D|--)?([\w-]+)(?::STRING)?=((?:(?!\s-|\s\w+=).)*)", re.DOTALL)
_FLAG = re.compile(r"(?<![\w])(?:arch|code|gpu-architecture)[= ]+[\\\"'\[]*((?:(?:sm|compute)_\w+,?)+)")
_ONLY_TEXT = ("echo", "printf", "sed", "grep", "awk", "perl", "[", "[[", "test", ":")

_Named = tuple[str, Arch]
"""An architecture, with the text that names it."""


def unsupported_arch(context: CheckContext) -> Iterator[Finding]:
    for package in context.selected_outputs:
        if package.toolkit:
            yield from _unsupported(package, package.toolkit)


def _unsupported(package: VariantOutput, toolkit: Toolkit) -> Iterator[Finding]:
    reported: set[Arch] = set()
    for arch, place, is_sure in (*_in_keys(package, toolkit), *_in_scripts(package, toolkit)):
        if arch.sass not in reported:
            reported.add(arch.sass)
            finding = nvcc.unsupported_arch_finding(arch, toolkit)
            yield place.attach(finding if is_sure else replace(finding, severity="warning"), package.variant)


def _in_keys(package: VariantOutput, toolkit: Toolkit) -> Iterator[tuple[Arch, Position, bool]]:
    for name, value in package.output.config.items():
        for _, arch in _rejected_archs(f"{name}={value}", toolkit):
            yield arch, key_position(package.variant, package.output, name), True


def _in_scripts(package: VariantOutput, toolkit: Toolkit) -> Iterator[tuple[Arch, Position, bool]]:
    for script in package.scripts:
        steps, variables = script.trace.steps, script.trace.variables
        for count, step in enumerate(steps, 1):
            # A test of the CUDA version that cannot be followed is most likely the right one.
            is_guarded = re.search(r"cuda|nvcc", " ".join(step.guards), re.IGNORECASE)
            if step.arguments and step.arguments[0] not in _ONLY_TEXT and not is_guarded:
                for text, arch in _rejected_archs(" ".join(step.arguments), toolkit):
                    yield arch, _origin(package, script, steps[:count], text), not step.guards
        for name in sorted({*script.trace.exported, *_STANDARD_NAMES, *_READ_BY_NVCC} & set(variables)):
            setters = [count for count, step in enumerate(steps, 1) if name in step.assigns]
            if name not in package.variant.pins.keys or setters or name in _STANDARD_NAMES:
                for text, arch in _rejected_archs(f"{name}={variables[name]}", toolkit):
                    yield arch, _origin(package, script, steps[: max(setters, default=0)], text), True


def _origin(package: VariantOutput, script: Script, steps: Sequence[ShellStep], text: str) -> Position:
    """The last line before its use that has the architecture's number."""
    pattern = rf"(?<![\d.]){re.escape(text.rpartition('_')[2])}(?![\d.])"
    for step in reversed(steps):
        if any(re.search(pattern, word.text) for word in step.words):
            return script.position_in(step, pattern)
    for name, key in package.variant.pins.keys.items():
        if _LIST_NAME.fullmatch(name) and any(re.search(pattern, value) for value in key.texts):
            return key_position(package.variant, package.output, name)
    return script.position_in(steps[-1], pattern) if steps else package.find(text=pattern)


def _rejected_archs(text: str, toolkit: Toolkit) -> list[_Named]:
    named = (*_in_flags(text), *_in_lists(text, toolkit))
    return sorted(
        (pair for pair in named if not toolkit.supports(pair[1])), key=lambda p: p[1].kind != "sass"
    )


def _in_flags(text: str) -> Iterator[_Named]:
    for name in re.findall(r"(?:sm|compute)_[1-9]\d{1,2}[af]?\b", " ".join(_FLAG.findall(text))):
        yield name, Arch.parse(name)


def _in_lists(text: str, toolkit: Toolkit) -> Iterator[_Named]:
    """Architectures in lists. In a project's own variable, a number counts only if a toolkit knows it."""
    for name, value in _SETTING.findall(text):
        for item in re.findall(r"[^\s;,\"'\\]+", value) if _LIST_NAME.fullmatch(name) else ():
            with suppress(InputError):
                for arch in parse_archs(item, toolkit) if UNKNOWN not in item else ():
                    if name.upper() in _STANDARD_NAMES or any(known.supports(arch) for known in TOOLKITS):
                        yield item, arch

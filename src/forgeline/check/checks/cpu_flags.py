"""Check that scripts and variant keys do not compile for a newer processor than the package declares."""

import re
from collections.abc import Iterator, Mapping

from forgeline.check.context import CheckContext
from forgeline.check.outputs import VariantOutput
from forgeline.check.positions import Position, key_position
from forgeline.check.scripts import ONLY_TEXT, Script
from forgeline.check.shell import ShellStep, expand
from forgeline.findings import Finding
from forgeline.model.microarch import CpuFlag, binding_flag, cpu_flags, level_of_outputs, worst_flag
from forgeline.platforms import processor_of
from forgeline.rules.audit import CPU_INSTRUCTIONS

_READ_BY_TOOLS = re.compile(r"\w*FLAGS|CMAKE_ARGS|CC|CXX|FC")
_REMOVAL = re.compile(r"\$\{\w+(//?|%%?|##?)[^/}]*")  # as in ${CFLAGS//-march=native/}


def cpu_instructions(context: CheckContext) -> Iterator[Finding]:
    for package in context.selected_outputs:
        # One script may compile for all of a variant's outputs.
        declared = level_of_outputs(package.variant.parts)
        reported: set[CpuFlag] = set()
        for flag, place in _flags(package):
            if flag not in reported and (severity := flag.severity(declared)):
                reported.add(flag)
                finding = CPU_INSTRUCTIONS.finding(
                    f"{flag.text} {flag.effect}", fix=flag.fix, severity=severity
                )
                yield place.attach(finding, package.variant)


def _flags(package: VariantOutput) -> Iterator[tuple[CpuFlag, Position]]:
    """In the order in which they take effect, so that each is first seen where it is written."""
    is_x86 = processor_of(package.variant.platform).name == "x86_64"
    for name, value in package.output.config.items():
        if name in package.variant.pins.keys and (flag := worst_flag(cpu_flags(value, is_x86=is_x86))):
            yield flag, key_position(package.variant, package.output, name)
    for script in package.output.scripts:
        for value in script.env.values():
            if flag := worst_flag(cpu_flags(value, is_x86=is_x86)):
                yield flag, package.find("script", text=re.escape(flag.text))
    for traced in package.scripts:
        # Variables that hold a flag are left out: it is reported where it is written.
        plain = {name: text for name, text in traced.trace.variables.items() if not any(cpu_flags(text))}
        for step in traced.trace.steps:
            if flag := binding_flag(_effective_text(traced, step, plain), is_x86=is_x86):
                yield flag, traced.position_in(step, re.escape(flag.text))


def _effective_text(script: Script, step: ShellStep, variables: Mapping[str, str]) -> str:
    """What a step passes to a program, or puts into a variable that something reads."""
    if step.arguments:
        return "" if step.arguments[0] in ONLY_TEXT else " ".join(step.arguments)
    trace = script.trace
    if not any(_READ_BY_TOOLS.fullmatch(n) or n in trace.exported or script.reads(n) for n in step.assigns):
        return ""
    return " ".join(expand(_REMOVAL.sub("", word.text), variables) for word in step.words)

"""Check that the compiler, sysroot and CUDA packages suit the variant's toolkit."""

import re
from collections.abc import Iterator
from dataclasses import replace

from forgeline import nvcc
from forgeline.check.context import CheckContext
from forgeline.check.outputs import VariantOutput
from forgeline.check.positions import key_position
from forgeline.conda.match_specs import parse_spec, upper_bound
from forgeline.cuda import Toolkit, is_toolkit_package, majors_of_package
from forgeline.feedstock.variant_ids import CUDA_KEYS
from forgeline.findings import Finding
from forgeline.model.specs import MAJORS, spec_name, specs_named
from forgeline.rules.audit import CUDA_MAJOR_MISMATCH
from forgeline.rules.check import GLIBC_TOO_OLD, HOST_COMPILER_TOO_NEW

_FOR_LINUX = r"(_impl)?(_linux-\w+)?"
_CLANG_COMPILES_CUDA = re.compile(
    r"-x ?cuda\b|--cuda-gpu-arch|--offload-arch=sm|--cuda-path|cuda_with_clang\b(?!=false)|=cuda_clang"
    r"|CUDA_CLANG=(1|on|true)|(CUDA_COMPILER|CUDACXX)(:\w+)?=\S*(clang|\$\{?CXX\b)",
    re.IGNORECASE,
)
_CUDA_IN_BUILD_STRING = re.compile(r"(?<![a-z])cu(?:da)?_?(1\d)\d?(?!\d)")


def unknown_toolkit(context: CheckContext) -> Iterator[Finding]:
    for package, toolkit in _with_toolkits(context):
        if not toolkit.known:
            key = next((key for key in CUDA_KEYS if key in package.output.config), None)
            position = (
                key_position(package.variant, package.output, key)
                if key
                else package.find(text="nvcc|cuda-version")
            )
            yield position.attach(nvcc.unknown_toolkit_finding(toolkit), package.variant)


def host_compiler_too_new(context: CheckContext) -> Iterator[Finding]:
    for package, toolkit in _with_toolkits(context):
        words = " ".join(script.words for script in package.scripts)
        runs_nvcc = re.search(r"\bnvcc\b|CUDAHOSTCXX|CUDA_HOST_COMPILER", words)
        has_clang_cuda = _CLANG_COMPILES_CUDA.search(words)
        if not package.nvcc or "-allow-unsupported-compiler" in words or (has_clang_cuda and not runs_nvcc):
            continue
        build = package.output.requirements.build
        # nvcc is given the C++ compiler. Where there are two, the script may give it either.
        compilers = specs_named(build, f"(gxx|clangxx){_FOR_LINUX}") or specs_named(build, f"gcc{_FOR_LINUX}")
        findings = [_too_new(spec, toolkit) for spec in compilers]
        if all(findings):
            for spec, finding in zip(compilers, filter(None, findings), strict=True):
                # A project may itself have clang compile its CUDA code.
                is_certain = not has_clang_cuda and (runs_nvcc or not spec.startswith("clang"))
                graded = finding if is_certain else replace(finding, severity="warning")
                yield package.position_of(spec).attach(graded, package.variant)


def glibc_too_old(context: CheckContext) -> Iterator[Finding]:
    for package, toolkit in _with_toolkits(context):
        if not package.needs_toolkit or not (needed := toolkit.min_glibc):
            continue
        for spec in specs_named(package.output.requirements.build, f"sysroot_{package.variant.platform}"):
            if (glibc := upper_bound(spec)) and glibc < needed:
                finding = GLIBC_TOO_OLD.finding(
                    f"{toolkit} needs glibc {needed}, and the sysroot is {glibc}",
                    fix=f"Set c_stdlib_version to {needed} where the CUDA version is {package.cuda}.",
                )
                yield package.position_of(spec).attach(finding, package.variant)


def cuda_major_mismatch(context: CheckContext) -> Iterator[Finding]:
    for package, toolkit in _with_toolkits(context):
        if (major := toolkit.version.major) not in MAJORS:
            continue  # a typo such as 128 for 12.8, which is no fault of the requirements
        for spec in package.requirements:
            if (allowed := _cuda_majors_of(spec)) and major not in allowed:
                finding = CUDA_MAJOR_MISMATCH.finding(
                    f"{package.output.name} is built with {toolkit}, and `{spec}` rules CUDA {major} out",
                    fix="Derive this requirement from the variant's CUDA version, or make it conditional.",
                )
                yield package.position_of(spec).attach(finding, package.variant)


def _with_toolkits(context: CheckContext) -> list[tuple[VariantOutput, Toolkit]]:
    return [(package, package.toolkit) for package in context.selected_outputs if package.toolkit]


def _too_new(spec: str, toolkit: Toolkit) -> Finding | None:
    family, newest = ("clang", toolkit.max_clang) if spec.startswith("clang") else ("GCC", toolkit.max_gcc)
    lowest = min(parse_spec(spec).majors, default=0)
    if newest is None or lowest <= newest:
        return None
    return HOST_COMPILER_TOO_NEW.finding(
        f"the nvcc of {toolkit} takes {family} {newest} at most, and this is {family} {lowest}",
        fix=f"Use {family} {newest} with {toolkit}: zip the compiler's version with the CUDA version.",
    )


def _cuda_majors_of(spec: str) -> set[int]:
    """The CUDA majors that a requirement goes with. Empty where it does not say, or we cannot know."""
    name, build = spec_name(spec), parse_spec(spec).build
    if found := _CUDA_IN_BUILD_STRING.search(build):
        return {int(found[1])}
    if not is_toolkit_package(name):
        return set()
    each = [majors_of_package(name, str(major)) for major in parse_spec(spec).majors if major]
    return set().union(*each) if all(each) else set()

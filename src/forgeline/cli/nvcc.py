"""The `forgeline nvcc` command."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING

import click

from forgeline.cli._output import reporting
from forgeline.errors import InputError
from forgeline.report.model import Cell, Paragraph, Report, Table, Tone

if TYPE_CHECKING:
    from forgeline.cuda import Gpu
    from forgeline.nvcc import Flag, ValidatedFlags

_VERDICT_TONES: dict[str, Tone] = {"native": "good", "jit": "warn", "none": "bad"}
_VERDICT_TEXT = {"native": "native", "jit": "JIT", "none": "no"}
_FORMAT_LABELS = {
    "gencode": "nvcc",
    "cudaarchs": "CUDAARCHS",
    "torch": "TORCH_CUDA_ARCH_LIST",
    "msbuild": "MSBuild",
}


class _NvccCommand(click.Command):
    """Explains a forgotten `--`. For -arch=sm_70, click alone would say "No such option '-a'"."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        is_separated = "--" in args  # The parser empties the list.
        try:
            return super().parse_args(ctx, args)
        except click.NoSuchOption as error:
            if error.possibilities or is_separated:
                raise
            message = "Give nvcc's flags after `--`, as in: nvcc --cuda 13.0 -- -arch=sm_75"
            raise click.UsageError(message, ctx) from error


@click.command(cls=_NvccCommand)
@click.option("--cuda", metavar="X.Y", required=True, help="The CUDA toolkit's version.")
@click.option(
    "--archs",
    metavar="LIST",
    default="",
    help="Architectures to use, as written for CUDAARCHS, TORCH_CUDA_ARCH_LIST or MSBuild.",
)
@click.option(
    "--target-gpu",
    metavar="GPUS",
    multiple=True,
    help="Use the shortest list of architectures that covers these GPUs, such as 7.0,A100,H100.",
)
@click.argument("flags", nargs=-1, metavar="[-- FLAGS...]")
@reporting
def command(cuda: str, archs: str, target_gpu: tuple[str, ...], flags: tuple[str, ...]) -> Report:
    """Check nvcc flags against a toolkit, and print the corrected line.

    The architectures are also shown as CMake, PyTorch and MSBuild write them. With nothing to check, it shows
    a list that covers every GPU that the toolkit supports.
    """
    from forgeline import nvcc, settings
    from forgeline.cuda import GPUS, find_gpus, find_toolkit, parse_archs, verdict

    toolkit = find_toolkit(cuda)
    gpus = find_gpus(target_gpu)
    wanted = parse_archs(archs, toolkit) if archs or gpus or flags else toolkit.default_archs
    if archs.strip() == "native":
        fix = "Name the GPUs that it must run on, as in --target-gpu A100,H100."
        raise InputError("--archs native depends on the build machine's GPU", fix=fix)
    result = nvcc.validate(_parse_flags(flags), toolkit, archs=wanted, gpus=gpus)

    formatted = _format_archs(result)
    shown = gpus or [gpu for gpu in GPUS if gpu.is_mainstream]
    verdicts = {gpu: verdict(result.archs, gpu.capability) for gpu in shown} if result.archs else {}
    line = [Paragraph(title=f"For {toolkit}", text=result.line)] if flags and result.flags else []
    return Report(
        title=f"nvcc flags for {toolkit}",
        data={
            "cuda": str(toolkit.version),
            "line": result.line,
            "flags": [word for flag in result.flags for word in flag.words],
            "archs": formatted,
            "gpus": {str(gpu.capability): runs for gpu, runs in verdicts.items()},
        },
        sections=[*(_arch_sections(formatted, verdicts) if result.archs else []), *line],
        findings=settings.load(Path.cwd()).apply(result.findings),
        findings_first=True,
        summary=f"No flag is left for {toolkit}." if flags and not result.flags else "",
    )


def _parse_flags(words: tuple[str, ...]) -> "tuple[Flag, ...]":
    """Parse the flags. A single word may be a whole line (`-- "$NVCC_FLAGS"`) or one flag (`-DNAME=a b`)."""
    from forgeline import nvcc

    flags = nvcc.parse(words)
    if len(words) != 1 or words[0].split() == [words[0]]:
        return flags
    [flag], [word] = flags, words
    has_spaced_value = (
        flag.option and flag.option.takes == "list" and not flag.misspelt and not re.search(r"\s-", word)
    )
    return flags if has_spaced_value else nvcc.parse(word)


def _format_archs(result: "ValidatedFlags") -> dict[str, str]:
    from forgeline.cuda import to_cudaarchs, to_gencode, to_msbuild, to_torch

    writers = {"gencode": to_gencode, "cudaarchs": to_cudaarchs, "torch": to_torch, "msbuild": to_msbuild}
    return {name: write(result.archs) for name, write in writers.items()}


def _arch_sections(formatted: dict[str, str], verdicts: "Mapping[Gpu, str]") -> list[Table | Paragraph]:
    lines = "\n".join(f"{_FORMAT_LABELS[name]:<21} {text}" for name, text in formatted.items())
    row = [Cell(_VERDICT_TEXT[runs], _VERDICT_TONES[runs]) for runs in verdicts.values()]
    return [
        Paragraph(title="Architectures", text=lines),
        Table(columns=[gpu.name for gpu in verdicts], rows=[row]),
    ]

"""`forgeline doctor`: whether an installed environment works on this machine."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING

import click

from forgeline.cli._output import reporting
from forgeline.report import Case, Cell, Paragraph, Report, Table

if TYPE_CHECKING:
    from forgeline.doctor import DoctorResult, PackageStatus

_RUNS = {
    "cpu": Cell("CPU only"),
    "native": Cell("runs", "good"),
    "jit": Cell("runs after JIT", "warn"),
    "none": Cell("cannot run", "bad"),
    "unknown": Cell("not known", "warn"),
}


@click.command("doctor")
@click.argument("prefix", required=False, type=click.Path(path_type=Path))
@click.option(
    "--machine",
    default="this",
    show_default=True,
    metavar="MACHINE",
    help="Ask about another machine: cpu, cuda=12.4,gpu=9.0[,glibc=2.28][,cpu-level=3] or a profile's name.",
)
@click.option("--offline", is_flag=True, help="Look for better builds only in local and cached channels.")
@reporting
def command(prefix: Path | None, machine: str, offline: bool) -> Report:
    """Say whether an environment works here, and how to fix it.

    PREFIX is the environment's folder or name, by default the active one's. Nothing is changed.
    """
    from forgeline import settings
    from forgeline.doctor import diagnose

    chosen = settings.load(Path.cwd())
    result = diagnose(prefix, machine=machine, profiles=chosen.machines, offline=offline)
    findings = chosen.apply(result.findings)
    is_well = all(finding.severity == "note" for finding in findings)
    return Report(
        title=f"Doctor for {result.prefix}",
        data={key: value for key, value in asdict(result).items() if key != "findings"},
        sections=[_machine(result), *_packages(result)],
        findings=findings,
        cases=[Case(name=result.machine.name)],
        summary="No problem was found." if is_well else "",
    )


def _machine(result: "DoctorResult") -> Paragraph:
    machine = result.machine
    gpus = Counter(g.name if g.name == g.capability else f"{g.name} ({g.capability})" for g in machine.gpus)
    driver = [machine.driver, machine.cuda and f"CUDA {machine.cuda}"]
    system = [
        machine.platform,
        f"glibc {machine.glibc}",
        machine.cpu_level and f"x86-64-v{machine.cpu_level}",
    ]
    lines = {
        "GPU": ", ".join(name if count == 1 else f"{count} x {name}" for name, count in gpus.items()),
        "Driver": ", ".join(filter(None, driver)),
        "System": ", ".join(str(part) for part in system if part),
    }
    return Paragraph(text="\n".join(f"{label:8}{text or 'none found'}" for label, text in lines.items()))


def _packages(result: "DoctorResult") -> Iterator[Table | Paragraph]:
    """Dependencies are left out: they count in the rows of their dependents."""
    shown = [package for package in result.packages if not package.indirect]
    if capabilities := list(shown[0].gpus if shown else ()):
        columns = [f"On {c}" for c in capabilities] if len(capabilities) > 1 else ["On the GPU"]
    else:
        columns = ["On a GPU"]
    rows: list[list[str | Cell]] = [[p.name, f"{p.version} {p.build}", *_verdicts(p)] for p in shown]
    if rows:
        yield Table(columns=["Package", "Build", *columns], rows=rows)
    else:
        yield Paragraph(text="No GPU build is installed.")


def _verdicts(package: "PackageStatus") -> list[Cell]:
    partial = Cell("some kernels fail", "warn")
    cells = [partial if gpu in package.partial else _RUNS[runs] for gpu, runs in package.gpus.items()]
    return cells or [_RUNS[package.runs]]

"""`forgeline picks`: which build each kind of machine gets."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING

import click

from forgeline.cli._options import channel_option
from forgeline.cli._output import reporting
from forgeline.platforms import DEFAULT_PLATFORM
from forgeline.report import Case, Cell, Report, Table
from forgeline.util.text import format_size, join_words

if TYPE_CHECKING:
    from forgeline.picks import Pick

_RUNS = {
    "cpu": Cell("CPU"),
    "native": Cell("native", "good"),
    "jit": Cell("JIT", "warn"),
    "none": Cell("cannot run", "bad"),
    "unknown": Cell("GPU build"),
}


@click.command("picks")
@click.argument("specs", nargs=-1, required=True, metavar="SPEC...")
@channel_option("A name, URL or folder to search before conda-forge; repeatable.")
@click.option("--override-channels", is_flag=True, help="Search only the channels given with -c.")
@click.option(
    "--machine",
    "machines",
    multiple=True,
    metavar="MACHINE",
    help="cpu, cuda=12.4,gpu=9.0[,glibc=2.28] or a profile's name; repeatable. Replaces the built-in ones.",
)
@click.option(
    "--platform",
    metavar="SUBDIR",
    default=DEFAULT_PLATFORM,
    show_default=True,
    help="The machines' platform.",
)
@click.option("--cuda-arch", is_flag=True, help="Also set __cuda_arch (CEP 46), which conda does not yet.")
@click.option("--deep", is_flag=True, help="Download the GPU packages, and say whether they run on each GPU.")
@click.option("--offline", is_flag=True, help="Use only local channels and what is cached.")
@reporting
def command(
    specs: Sequence[str],
    channels: Sequence[str],
    override_channels: bool,
    machines: Sequence[str],
    platform: str,
    cuda_arch: bool,
    deep: bool,
    offline: bool,
) -> Report:
    """Show which build each kind of machine gets, and why.

    A SPEC is a package's name or a match spec, as for conda install: mylib, or "mylib>=1.2".
    """
    from forgeline import settings
    from forgeline.conda.credentials import redact
    from forgeline.model.solutions import DEFAULT_CHANNELS
    from forgeline.picks import MachineResult, find_picks, select_machines

    if override_channels and not channels:
        raise click.UsageError("--override-channels needs at least one -c CHANNEL.")
    chosen = settings.load(Path.cwd())
    result = find_picks(
        specs,
        channels=channels if override_channels else (*channels, *DEFAULT_CHANNELS),
        machines=select_machines(machines, chosen.machines) or chosen.machines,
        platform=platform,
        cuda_arch=cuda_arch,
        deep=deep,
        offline=offline,
    )
    return Report(
        title=f"Picks for {redact(' '.join(specs))}",
        data={"machines": [asdict(MachineResult.of(pick)) for pick in result.machines]},
        sections=[_winners(result.machines), *_runners_up(result.machines)],
        findings=chosen.apply(result.findings),
        variants_label="machines",
        cases=[Case(name=pick.machine.name) for pick in result.machines],
        summary=_next_step(result.machines, deep=deep),
    )


def _next_step(find_picks: Sequence["Pick"], *, deep: bool) -> str:
    undecided = [pick.machine for pick in find_picks if pick.runs == "unknown"]
    if any(machine.gpu for machine in undecided):
        return "" if deep else "Add --deep to see whether the GPU builds run on these GPUs."
    return "Give each machine a gpu, and --deep says whether its build runs there." if undecided else ""


def _winners(find_picks: Sequence["Pick"]) -> Table:
    names = list(dict.fromkeys(name for pick in find_picks for name in pick.choices))
    columns = ["Machine", "Driver", "GPU", "glibc", *names, "Download", "Runs"]
    rows = [_row(pick, names) for pick in find_picks]
    if any(pick.limited_by for pick in find_picks):
        columns.append("Because of")
        rows = [
            [*row, join_words(pick.limited_by, limit=2)] for row, pick in zip(rows, find_picks, strict=True)
        ]
    return Table(columns=columns, rows=rows)


def _runners_up(find_picks: Sequence["Pick"]) -> Iterator[Table]:
    machines: dict[tuple[str, str], list[str]] = {}
    for pick in find_picks:
        for choice in pick.choices.values():
            if choice.runner_up:
                loser = str(choice.runner_up), choice.lost_because
                machines.setdefault(loser, []).append(pick.machine.name)
    if machines:
        rows = [(*loser, ", ".join(names)) for loser, names in machines.items()]
        yield Table(columns=("Runner-up", "Why it lost", "On"), rows=rows)


def _row(pick: "Pick", names: Sequence[str]) -> list[str | Cell]:
    machine = pick.machine
    choices = map(pick.choices.get, names)
    return [
        machine.name,
        str(machine.cuda or "none"),
        str(machine.gpu or ""),
        str(machine.glibc),
        *(f"{choice.record.version} {choice.record.build}" if choice else "" for choice in choices),
        format_size(pick.download_bytes) if pick.records else "",
        _runs(pick),
    ]


def _runs(pick: "Pick") -> Cell:
    if pick.unsolvable:
        return Cell("not installable", "bad")
    if pick.runs == "none" and not pick.machine.cuda:
        return Cell("GPU build, no driver", "warn")
    return _RUNS[pick.runs]

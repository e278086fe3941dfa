"""`forgeline picks`: which build each kind of machine gets."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING

import click

from forgeline.cli._options import channel_option
from forgeline.cli._output import reporting
from forgeline.platforms import DEFAULT_PLATFORM
from forgeline.report import Case, Cell, Paragraph, Report, Table
from forgeline.util.text import format_size, join_words

if TYPE_CHECKING:
    from forgeline.picks import Pick

_RUNS = {
    "cpu": Cell("CPU"),
    "native": Cell("native", "good"),
    "jit": Cell("JIT", "warn"),
    "none": Cell("cannot run", "bad"),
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
    help=(
        "this, cpu, cuda=12.4,gpu=9.0[,glibc=2.28][,cpu-level=3] or a profile's name; repeatable. "
        "Replaces the built-in ones."
    ),
)
@click.option(
    "--platform",
    metavar="SUBDIR",
    help=f"The machines' platform.  [default: {DEFAULT_PLATFORM}; with --machine this, its own]",
)
@click.option("--cuda-arch", is_flag=True, help="Also set __cuda_arch (CEP 46), which conda does not yet.")
@click.option("--deep", is_flag=True, help="Download the packages, and say whether they run on each machine.")
@click.option("--offline", is_flag=True, help="Use only local channels and what is cached.")
@reporting
def command(
    specs: Sequence[str],
    channels: Sequence[str],
    override_channels: bool,
    machines: Sequence[str],
    platform: str | None,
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
    from forgeline.picks import MachineResult, default_platform, find_picks, select_machines

    if override_channels and not channels:
        raise click.UsageError("--override-channels needs at least one -c CHANNEL.")
    chosen = settings.load(Path.cwd())
    result = find_picks(
        specs,
        channels=channels if override_channels else (*channels, *DEFAULT_CHANNELS),
        machines=select_machines(machines, chosen.machines) or chosen.machines,
        platform=platform or default_platform(machines),
        cuda_arch=cuda_arch,
        deep=deep,
        offline=offline,
    )
    return Report(
        title=f"Picks for {redact(' '.join(specs))}",
        data={"machines": [asdict(MachineResult.of(pick)) for pick in result.machines]},
        sections=[*_this_machine(result.machines), _winners(result.machines), *_runners_up(result.machines)],
        findings=chosen.apply(result.findings),
        variants_label="machines",
        cases=[Case(name=pick.machine.name) for pick in result.machines],
        summary=_next_step(result.machines, deep=deep),
    )


def _next_step(picks: Sequence["Pick"], *, deep: bool) -> str:
    undecided = [pick.machine for pick in picks if pick.runs == "unknown"]
    if any(machine.gpu for machine in undecided):
        return "" if deep else "Add --deep to see whether the GPU builds run on these GPUs."
    return "Give each machine a gpu, and --deep says whether its build runs there." if undecided else ""


def _winners(picks: Sequence["Pick"]) -> Table:
    """One row for all the machines that get the same builds and fare alike."""
    names = list(dict.fromkeys(name for pick in picks for name in pick.choices))
    groups: dict[tuple[tuple[str, ...], Cell, str], list[Pick]] = {}
    for pick in picks:
        choices = map(pick.choices.get, names)
        builds = tuple(f"{c.record.version} {c.record.build}" if c else "" for c in choices)
        groups.setdefault((builds, _runs(pick), join_words(pick.limited_by, limit=2)), []).append(pick)
    columns = ["Machine", *names, "Download", "Runs", "Because of"]
    if not any(pick.limited_by for pick in picks):
        columns.pop()
    rows: list[list[str | Cell]] = [
        [_listed([pick.machine.name for pick in alike], picks), *builds, _download(alike), runs, limits]
        for (builds, runs, limits), alike in groups.items()
    ]
    return Table(columns=columns, rows=[row[: len(columns)] for row in rows])


def _listed(names: Sequence[str], picks: Sequence["Pick"]) -> str:
    others = [pick.machine.name for pick in picks if pick.machine.name not in names]
    if len(names) < 4 or len(others) > 2:
        return ", ".join(names)
    return f"all but {join_words(others)}" if others else f"all {len(names)}"


def _download(alike: Sequence["Pick"]) -> str:
    """The largest, since their indirect dependencies may differ."""
    return format_size(max(pick.download_bytes for pick in alike)) if alike[0].records else ""


def _this_machine(picks: Sequence["Pick"]) -> Iterator[Paragraph]:
    """What was found of this machine. The others are as their names or profiles say."""
    for machine in (pick.machine for pick in picks if pick.machine.name.partition("-")[0] == "this"):
        driver = f"a CUDA {machine.cuda} driver" if machine.cuda else "no NVIDIA driver"
        gpu = machine.gpu and f"GPU {machine.gpu.capability}"
        level = machine.cpu_level and f"x86-64-v{machine.cpu_level}"
        parts = filter(None, (gpu, driver, f"glibc {machine.glibc}", level))
        yield Paragraph(text=f"{machine.name}: {', '.join(map(str, parts))}")


def _runners_up(picks: Sequence["Pick"]) -> Iterator[Table]:
    """Where several packages lose for one reason, as a binding and its library do, the first is shown."""
    machines: dict[tuple[str, str], list[str]] = {}
    for pick in picks:
        losers: dict[str, str] = {}
        for choice in pick.choices.values():
            if choice.runner_up:
                losers.setdefault(choice.lost_because, str(choice.runner_up))
        for reason, loser in losers.items():
            machines.setdefault((loser, reason), []).append(pick.machine.name)
    if machines:
        rows = [(*loser, _listed(names, picks)) for loser, names in machines.items()]
        yield Table(columns=("Runner-up", "Why it lost", "On"), rows=rows)


def _runs(pick: "Pick") -> Cell:
    from forgeline.model.flavors import is_cuda_build, is_gpu_package

    if pick.unsolvable:
        return Cell("not installable", "bad")
    label = "GPU build"
    if not all(is_cuda_build(choice.record) for choice in pick.choices.values()):
        own = [name for name, choice in pick.choices.items() if is_gpu_package(choice.record)]
        if names := own or [record.name for record in pick.records if is_gpu_package(record)]:
            label += f" of {join_words(names, limit=1)}"
    if pick.runs == "none" and not pick.machine.cuda and not pick.limited_by:
        return Cell(f"{label}, no driver", "warn")
    if pick.is_partial:
        return Cell("some kernels fail", "warn")
    return Cell(label) if pick.runs == "unknown" else _RUNS[pick.runs]

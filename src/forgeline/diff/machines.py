"""Find the machines that would get another build, by solving for the unbuilt packages alone.

No channel is read. Of a package's other dependencies, only what they ask of the machine is kept.
"""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace

from forgeline.conda.match_specs import build_of, upper_bound
from forgeline.conda.solver import Solver
from forgeline.cuda import Machine
from forgeline.cuda.machines import on_platform, usual_machines
from forgeline.diff.gpus import GpuCode
from forgeline.diff.results import MachineChange
from forgeline.feedstock import Output, Variant
from forgeline.feedstock.variant_ids import CI_KEYS, CUDA_KEYS, cuda_version
from forgeline.model.flavors import needs_toolkit, says_cuda
from forgeline.model.records import PackageRecord
from forgeline.model.specs import spec_name, specs_named
from forgeline.picks.query import SolveQuery
from forgeline.picks.ranks import rank_of
from forgeline.platforms import system_of

NOTHING = "nothing"

_NO_FLAVOR = re.compile(
    rf"{'|'.join((*CI_KEYS, *CUDA_KEYS))}|python\w*|is_(python_min|abi3|freethreading)|\w+_(compiler|stdlib)"
)
_SELF_EXPLANATORY = re.compile(r"(?!(true|false|none)$)[a-z]", re.IGNORECASE)
_LEVEL = re.compile(r"_?x86_64-microarch-level\D*([2-4])")
_LEVELS = {"2": "(x86_64_v[234])", "3": "(x86_64_v[34])", "4": "x86_64_v4"}

Side = tuple[Sequence[Variant], Mapping[str, GpuCode]]
"""All the variants of one side of a diff, and their GPU code by id."""


def machine_changes(old: Side, new: Side, machines: Sequence[Machine]) -> Iterator[MachineChange]:
    everything = [*old[0], *new[0]]
    with Solver(offline=True) as solver:
        for platform in dict.fromkeys(variant.platform for variant in everything):
            own = [variant for variant in everything if variant.platform == platform]
            keys = _flavor_keys(own)
            usable = (m for m in machines if system_of(platform).has_cuda or not m.cuda)
            here = on_platform(usable if machines else usual_machines(platform), platform)
            before, after = (_picks(side, platform, keys, here, solver) for side in (old, new))
            moved: dict[tuple[str, str, str], list[str]] = {}
            for name, machine in after | before:
                was, now = (side.get((name, machine), NOTHING) for side in (before, after))
                if was != now:
                    moved.setdefault((name, was, now), []).append(machine)
            for (name, was, now), names in moved.items():
                yield MachineChange(
                    platform=platform, package=name, machines=tuple(names), before=was, after=now
                )


def _flavor_keys(variants: Sequence[Variant]) -> list[str]:
    """The axes that tell builds apart for a user. Among versions of a dependency, the environment decides."""
    axes = dict.fromkeys(key for variant in variants for key in variant.axes if not _NO_FLAVOR.fullmatch(key))
    values = {key: [variant.config[key] for variant in variants if key in variant.config] for key in axes}
    return [key for key in axes if "microarch" in key or not all(text[:1].isdigit() for text in values[key])]


def _picks(
    side: Side, platform: str, keys: Sequence[str], machines: Sequence[Machine], solver: Solver
) -> dict[tuple[str, str], str]:
    """By package and machine: the best builds that it can install, in words."""
    variants, code = [variant for variant in side[0] if variant.platform == platform], side[1]
    names = {output.name for variant in variants for output in variant.outputs}
    makers = {_record(o, v, names): (o, v) for v in variants for o in v.outputs}
    toolkits = {record: _toolkit(record, output) for record, (output, _) in makers.items()}
    versions = solver.version_ranks({record.version for record in makers})
    records, picks = tuple({str(record): record for record in makers}.values()), {}
    for name in sorted(names):
        query = SolveQuery(
            solver=solver, specs=(name,), channels=(), platform=platform, cuda_arch=False, records=records
        )
        own = (record for record in records if record.name == name)
        builds = {(_flavor(makers[r][0], toolkits[r], keys), rank_of(r, versions)): r for r in own}
        for machine in machines:
            installable = query.installable(list(builds.values()), machine)
            best = max((rank for (_, rank), record in builds.items() if record in installable), default=None)
            winners = (
                flavor + _caveat(code.get(makers[record][1].id) if toolkits[record] else None, machine)
                for (flavor, rank), record in builds.items()
                if rank == best and record in installable
            )
            picks[name, machine.name] = " or ".join(sorted(winners)) or NOTHING
    return picks


def _record(output: Output, variant: Variant, own: Collection[str]) -> PackageRecord:
    """With what the compilers' run_exports and other packages' CUDA builds would ask of the machine."""
    listed = [part.requirements for part in output.parts if part is output or part is output.staging]
    build, host = ([spec for one in listed for spec in getattr(one, kind)] for kind in ("build", "host"))
    run = output.requirements.run
    depends = [spec for spec in run if spec_name(spec) in own or spec_name(spec) in ("__cuda", "__glibc")]
    sysroots = map(upper_bound, specs_named(build, f"sysroot_{variant.platform}"))
    depends += [f"__glibc >={glibc}" for glibc in sysroots if glibc and not output.noarch]
    depends += ["__cuda" for spec in run if spec_name(spec) not in own and says_cuda(build_of(spec))]
    levels = filter(None, map(_LEVEL.match, (*build, *run)))
    depends += [f"__archspec * ^{_LEVELS[level[1]]}$" for level in levels]
    has_toolkit = variant.cuda and needs_toolkit((*build, *host, *run))
    driver = [f"__cuda >={variant.cuda.partition('.')[0]}"] if variant.cuda and has_toolkit else []
    return replace(output.record, depends=tuple(depends), constrains=tuple(driver))


def _toolkit(record: PackageRecord, output: Output) -> str | None:
    """Its CUDA version. None for a CPU build, and for a noarch package that works with any build."""
    is_tied = any(spec_name(spec) == "__cuda" or build_of(spec) for spec in record.depends)
    is_for_gpu = not output.noarch or is_tied or record.constrains or says_cuda(record.build)
    return cuda_version(output.config) if is_for_gpu else None


def _flavor(output: Output, cuda: str | None, keys: Sequence[str]) -> str:
    used = {key: output.config[key] for key in keys if key in output.config}
    words = (text if _SELF_EXPLANATORY.match(text) else f"{key}={text}" for key, text in used.items())
    return " ".join([f"cuda{cuda}" if cuda else "cpu", *words])


def _caveat(code: GpuCode | None, machine: Machine) -> str:
    fails = code and machine.gpu and code.on(machine.gpu) == "none"
    return " (no code for its GPU)" if fails else ""

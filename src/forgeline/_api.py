"""The public API. Where a job's own function takes our internal types, this one takes text and paths."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from forgeline.audit import Audited, audit
from forgeline.build import build as build_matrix
from forgeline.build import run_package_tests
from forgeline.check import check_feedstock
from forgeline.check import diff as diff_matrices
from forgeline.cuda import find_gpus
from forgeline.engines.solver import DEFAULT_CHANNELS
from forgeline.envs import Target, activated, create_environment, lock_environments
from forgeline.feedstock import MatrixOptions, Selection, load_matrix
from forgeline.picks import Picks, picks, select_machines

__all__ = [
    "MatrixOptions",
    "Selection",
    "Target",
    "activated",
    "audit_packages",
    "build_matrix",
    "check_feedstock",
    "create_environment",
    "diff_matrices",
    "load_matrix",
    "lock_environments",
    "pick_builds",
    "run_package_tests",
]


def audit_packages(
    paths: Iterable[Path | str],
    *,
    channels: Sequence[str] = DEFAULT_CHANNELS,
    target_gpus: Iterable[str] = (),
    offline: bool = False,
) -> tuple[Audited, ...]:
    """Audit packages, channels, environments or binaries. Targets are written as `7.0` or `V100`."""
    return audit(map(Path, paths), channels=channels, target_gpus=find_gpus(target_gpus), offline=offline)


def pick_builds(
    specs: Iterable[str],
    *,
    channels: Sequence[str] = DEFAULT_CHANNELS,
    machines: Iterable[str] = (),
    platform: str = "linux-64",
    cuda_arch: bool = False,
    deep: bool = False,
    offline: bool = False,
) -> Picks:
    """Solve the specs on just these channels for each machine, written as for `picks --machine`."""
    chosen = select_machines(machines)
    return picks(
        specs,
        channels=channels,
        machines=chosen,
        platform=platform,
        cuda_arch=cuda_arch,
        deep=deep,
        offline=offline,
    )

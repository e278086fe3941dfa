"""The virtual packages of the machine that a variant's environments are solved for."""

from collections.abc import Iterable, Iterator

from forgeline.conda.match_specs import lower_bound
from forgeline.cuda import TOOLKITS
from forgeline.feedstock.matrix import Variant
from forgeline.feedstock.variant_ids import version_order
from forgeline.model.flavors import cuda_specs, needs_driver
from forgeline.model.outputs import Output
from forgeline.platforms import virtual_packages


def driver_cuda(variant: Variant, siblings: Iterable[Variant] = ()) -> str | None:
    """The `__cuda` that suits a variant, or None for a machine with no driver.

    It is the variant's CUDA version; else what its requirements imply; else what the siblings need that it is
    built against.
    """
    needed = filter(None, map(driver_cuda, siblings))
    return variant.cuda or implied_cuda(_specs(variant)) or max(needed, key=version_order, default=None)


def implied_cuda(requirements: Iterable[str]) -> str | None:
    """The oldest driver that satisfies these specs, or None if they need none."""
    specs = cuda_specs(requirements)
    if floor := lower_bound(specs):
        return str(floor)
    return str(TOOLKITS[-1].version) if needs_driver(specs) else None


def assumed_packages(variant: Variant, platform: str, *, glibc: str, cuda: str | None) -> tuple[str, ...]:
    """The virtual packages for this glibc, or for the sysroot's if that is newer."""
    sysroot = variant.config.get("c_stdlib_version", "0")
    return virtual_packages(platform, glibc=max(glibc, sysroot, key=version_order), cuda=cuda)


def shared_builds(outputs: Iterable[Output]) -> list[Output]:
    """The top-level builds of a meta.yaml, each once."""
    return list({repr(o.shared_build): o.shared_build for o in outputs if o.shared_build}.values())


def _specs(variant: Variant) -> Iterator[str]:
    for output in (*shared_builds(variant.outputs), *variant.outputs):
        yield from (*output.requirements.build, *output.requirements.host, *output.requirements.run)
        yield from (spec for test in output.tests for spec in test.run)

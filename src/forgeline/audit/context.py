"""What every check of `audit` is given."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass

from forgeline.audit.environments import PackageEnvironment
from forgeline.audit.gpu_support import GpuSupport
from forgeline.audit.providers import Dependencies
from forgeline.binary import Package
from forgeline.cuda import Gpu


@dataclass(frozen=True, kw_only=True)
class AuditContext:
    package: Package
    environment: PackageEnvironment
    gpus: Mapping[Gpu, GpuSupport]
    """How the package runs on each GPU. Empty if it has no GPU code."""
    target_gpus: Collection[Gpu]
    served_elsewhere: Collection[Gpu]
    """The targets that another build serves, which excuses this one if its toolkit cannot."""

    @property
    def dependencies(self) -> Dependencies:
        return self.environment.dependencies

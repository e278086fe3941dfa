"""Build, check and audit conda variant matrices of C++ and CUDA libraries.

The names in `__all__` are the public API; the submodules are not. Each is imported on first use, so that the
command line starts quickly.
"""

import importlib
from typing import TYPE_CHECKING

from forgeline.errors import ForgelineError, InputError, NothingSelectedError, UnavailableError
from forgeline.findings import Finding

if TYPE_CHECKING:
    from forgeline._api import (
        MatrixOptions,
        Selection,
        activated,
        audit_packages,
        build_matrix,
        bump_version,
        check_feedstock,
        create_environment,
        diagnose_environment,
        diff_matrices,
        load_matrix,
        lock_environments,
        pick_builds,
        publish_channel,
        run_package_tests,
    )

__version__ = "0.2.0"

__all__ = [
    "Finding",
    "ForgelineError",
    "InputError",
    "MatrixOptions",
    "NothingSelectedError",
    "Selection",
    "UnavailableError",
    "activated",
    "audit_packages",
    "build_matrix",
    "bump_version",
    "check_feedstock",
    "create_environment",
    "diagnose_environment",
    "diff_matrices",
    "load_matrix",
    "lock_environments",
    "pick_builds",
    "publish_channel",
    "run_package_tests",
]

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(importlib.import_module("forgeline._api"), name)

    def __dir__() -> list[str]:
        return [*__all__, "__version__"]

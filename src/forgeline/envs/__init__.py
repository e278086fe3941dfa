"""`forgeline env`: lock, install and activate developer environments."""

from forgeline.envs.activation import Shell, activated, shell_hook
from forgeline.envs.create import create_environment
from forgeline.envs.exports import ExportFormat, export_environment
from forgeline.envs.lock import LockStatus, lock_environments

__all__ = [
    "ExportFormat",
    "LockStatus",
    "Shell",
    "activated",
    "create_environment",
    "export_environment",
    "lock_environments",
    "shell_hook",
]

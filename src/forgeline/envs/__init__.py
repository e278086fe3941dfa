"""Developer environments: derived from a recipe or an environment.yml, locked, installed and activated."""

from forgeline.envs.activation import Shell, activated, shell_hook
from forgeline.envs.creating import create_environment
from forgeline.envs.exporting import ExportFormat, export_environment
from forgeline.envs.locking import Locked, lock_environments

__all__ = [
    "ExportFormat",
    "Locked",
    "Shell",
    "activated",
    "create_environment",
    "export_environment",
    "lock_environments",
    "shell_hook",
]

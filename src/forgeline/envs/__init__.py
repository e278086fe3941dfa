"""Developer environments: derived from a recipe or an environment.yml, locked, installed and activated."""

from forgeline.envs.activation import Shell, activated, shell_hook
from forgeline.envs.create import create_environment
from forgeline.envs.export import ExportFormat, export_environment
from forgeline.envs.lock import Locked, lock_environments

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

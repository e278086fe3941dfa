"""Reading Visual Studio's files and evaluating them as MSBuild does. Nothing in them is ever run."""

from forgeline.vsimport.msbuild.model import (
    Configuration,
    Environment,
    Item,
    Place,
    Project,
    Remark,
    Settings,
    Task,
    Value,
)
from forgeline.vsimport.msbuild.workspace import Workspace

__all__ = [
    "Configuration",
    "Environment",
    "Item",
    "Place",
    "Project",
    "Remark",
    "Settings",
    "Task",
    "Value",
    "Workspace",
]

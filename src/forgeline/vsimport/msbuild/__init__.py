"""Reading Visual Studio's files and evaluating them as MSBuild does. Nothing in them is ever run."""

from forgeline.vsimport.msbuild.model import (
    EvaluationNote,
    ExecTask,
    FileLine,
    MSBuildEnvironment,
    VsConfiguration,
    VsItem,
    VsProject,
    VsSettings,
    VsValue,
)
from forgeline.vsimport.msbuild.workspace import VsWorkspace

__all__ = [
    "EvaluationNote",
    "ExecTask",
    "FileLine",
    "MSBuildEnvironment",
    "VsConfiguration",
    "VsItem",
    "VsProject",
    "VsSettings",
    "VsValue",
    "VsWorkspace",
]

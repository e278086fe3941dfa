"""Read Visual Studio's files and evaluate them as MSBuild does, without running any of their commands."""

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

"""Writes feedstocks, for CMake projects and for Visual Studio projects."""

from forgeline.scaffold.feedstock import RecipeFormat, feedstock_files
from forgeline.scaffold.initializing import Initialized, init
from forgeline.scaffold.project import Part, Project, Source
from forgeline.scaffold.writing import write_files

__all__ = [
    "Initialized",
    "Part",
    "Project",
    "RecipeFormat",
    "Source",
    "feedstock_files",
    "init",
    "write_files",
]

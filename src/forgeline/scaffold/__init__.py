"""Generates feedstocks: for CMake projects (`init`), and for imported Visual Studio projects."""

from forgeline.scaffold.feedstock import RecipeFormat, feedstock_files
from forgeline.scaffold.init import InitResult, init_feedstock
from forgeline.scaffold.project import Part, Project, Source
from forgeline.scaffold.writing import write_files

__all__ = [
    "InitResult",
    "Part",
    "Project",
    "RecipeFormat",
    "Source",
    "feedstock_files",
    "init_feedstock",
    "write_files",
]

"""Generates feedstocks: for CMake projects (`init`), and for imported Visual Studio projects."""

from forgeline.scaffold.feedstock import RecipeFormat, feedstock_files
from forgeline.scaffold.init import InitResult, init_feedstock
from forgeline.scaffold.output_files import write_files
from forgeline.scaffold.project import FeedstockSpec, RecipeSource, VariantPart

__all__ = [
    "FeedstockSpec",
    "InitResult",
    "RecipeFormat",
    "RecipeSource",
    "VariantPart",
    "feedstock_files",
    "init_feedstock",
    "write_files",
]

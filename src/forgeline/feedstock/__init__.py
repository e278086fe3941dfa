"""Reading a feedstock into frozen records: its recipes, pins and variants."""

from forgeline.engines.rendered import Output
from forgeline.feedstock.layout import Builder, Feedstock, Recipe, find_feedstock
from forgeline.feedstock.matrix import Matrix, MatrixOptions, Variant
from forgeline.feedstock.order import BuildOrder, build_order
from forgeline.feedstock.render import load_matrix
from forgeline.feedstock.selection import Selection, one_variant

__all__ = [
    "BuildOrder",
    "Builder",
    "Feedstock",
    "Matrix",
    "MatrixOptions",
    "Output",
    "Recipe",
    "Selection",
    "Variant",
    "build_order",
    "find_feedstock",
    "load_matrix",
    "one_variant",
]

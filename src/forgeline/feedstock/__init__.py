"""Read a feedstock: its recipes, variant files and rendered variants."""

from forgeline.feedstock.layout import Feedstock, Recipe, find_feedstock
from forgeline.feedstock.matrix import Matrix, Variant
from forgeline.feedstock.options import MatrixOptions
from forgeline.feedstock.order import BuildOrder, build_order
from forgeline.feedstock.render import load_matrix
from forgeline.feedstock.selection import Selection
from forgeline.model.outputs import Output

__all__ = [
    "BuildOrder",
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
]

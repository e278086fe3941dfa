"""One typed model of nvcc's options: `parse` a line, `review` it against a toolkit, `render` it."""

from forgeline.nvcc.codegen import archs_of, unsupported_arch
from forgeline.nvcc.flags import Flag, parse, render
from forgeline.nvcc.host import from_msvc
from forgeline.nvcc.options import OPTIONS, Option
from forgeline.nvcc.reviews import Review, review, unknown_toolkit

__all__ = [
    "OPTIONS",
    "Flag",
    "Option",
    "Review",
    "archs_of",
    "from_msvc",
    "parse",
    "render",
    "review",
    "unknown_toolkit",
    "unsupported_arch",
]

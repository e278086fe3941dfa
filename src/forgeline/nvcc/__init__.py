"""Parses nvcc command lines, validates them against a CUDA toolkit, and renders the corrected flags."""

from forgeline.nvcc.flags import Flag, parse, render
from forgeline.nvcc.gencode import archs_of, unsupported_arch
from forgeline.nvcc.host_flags import from_msvc
from forgeline.nvcc.options import OPTIONS, NvccOption
from forgeline.nvcc.validation import ValidatedFlags, review, unknown_toolkit

__all__ = [
    "OPTIONS",
    "Flag",
    "NvccOption",
    "ValidatedFlags",
    "archs_of",
    "from_msvc",
    "parse",
    "render",
    "review",
    "unknown_toolkit",
    "unsupported_arch",
]

"""Parses nvcc command lines, validates them against a CUDA toolkit, and renders the corrected flags."""

from forgeline.nvcc.flags import Flag, parse, render
from forgeline.nvcc.gencode import requested_archs, unsupported_arch_finding
from forgeline.nvcc.host_flags import translate_msvc_flag
from forgeline.nvcc.options import OPTIONS, NvccOption
from forgeline.nvcc.validation import ValidatedFlags, unknown_toolkit_finding, validate

__all__ = [
    "OPTIONS",
    "Flag",
    "NvccOption",
    "ValidatedFlags",
    "parse",
    "render",
    "requested_archs",
    "translate_msvc_flag",
    "unknown_toolkit_finding",
    "unsupported_arch_finding",
    "validate",
]

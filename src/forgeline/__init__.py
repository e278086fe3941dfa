"""Build, check and audit conda variant matrices of C++ and CUDA libraries."""

__version__ = "0.1.0"

"""Detects what a recipe needs from a CMake project: variant axes, dependencies and CMake settings."""

"""Processes, file locks, git, files and text. Nothing here knows about conda or CUDA."""

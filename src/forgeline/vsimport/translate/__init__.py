"""Translate evaluated Visual Studio projects to CMake targets, and record each setting's outcome."""

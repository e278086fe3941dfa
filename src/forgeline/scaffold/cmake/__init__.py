"""Interprets a CMake project without running CMake: its compilers and libraries are not installed yet."""

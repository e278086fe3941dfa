"""Reads a CMake project without configuring it, since its compilers and libraries are not installed yet."""

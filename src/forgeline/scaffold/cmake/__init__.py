"""Finds out what a CMake project needs: from real CMake's trace and file API, or else from an interpreter."""

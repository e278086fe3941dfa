"""Finds out what a Python extension needs: with scikit-build-core, meson-python or setuptools."""

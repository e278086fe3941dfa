"""Finds out what a recipe needs from a project, whatever its build system."""

"""Finds out what a Meson project needs, through Meson's introspection."""

"""The two recipe formats. The command line needs their names without importing the builders."""

from typing import Literal

BuilderName = Literal["rattler-build", "conda-build"]

RECIPE_FILES: dict[BuilderName, str] = {"rattler-build": "recipe.yaml", "conda-build": "meta.yaml"}
DEFAULT_BUILDER: BuilderName = "rattler-build"

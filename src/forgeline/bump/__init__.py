"""`forgeline bump`: move a feedstock's recipes to a new version."""

from forgeline.bump.run import BumpResult, RecipeChange, bump

__all__ = ["BumpResult", "RecipeChange", "bump"]

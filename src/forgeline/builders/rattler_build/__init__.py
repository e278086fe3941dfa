"""rattler-build, which builds a recipe.yaml."""

"""conda-build, which builds a meta.yaml."""

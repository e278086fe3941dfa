"""The external tools: rattler-build and conda-build behind one protocol, conda-smithy, ccache, bubblewrap."""
